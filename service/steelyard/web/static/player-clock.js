// The server's time limits, followed on performance.now(), which the device's clock does not affect.
"use strict";

const MAX_ASSUMED_LATENCY_MS = 500;

function formatCountdown(seconds) {
  const pad = (part) => String(Math.floor(part)).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  const minutes = hours ? `${hours}:${pad(seconds / 60 % 60)}` : Math.floor(seconds / 60);
  return `${minutes}:${pad(seconds % 60)}`;
}

class Countdown {
  #limits = new Map();

  // The server read `clock` between `sentAt` and `receivedAt`, which bounds each deadline. An
  // estimate within those bounds is kept, so that a slow reply does not make the display jump.
  synchronize(clock, { sentAt, receivedAt }) {
    for (const scope of ["item", "test"]) {
      const seconds = clock[`${scope}_seconds`];
      if (seconds === null) continue;
      const remainingMs = 1000 * (seconds + clock.hold_seconds);
      const [earliest, latest] = [sentAt + remainingMs, receivedAt + remainingMs];
      const previous = this.#limits.get(scope)?.deadline ?? -Infinity;
      const estimate = previous < earliest ? latest - MAX_ASSUMED_LATENCY_MS : previous;
      this.#limits.set(scope, { seconds, deadline: Math.min(Math.max(estimate, earliest), latest) });
    }
  }

  // Without `scope`, the seconds until the first limit; Infinity if there is none.
  getSecondsLeft(scope) {
    if (!scope) return Math.min(...[...this.#limits.keys()].map((name) => this.getSecondsLeft(name)));
    const { seconds, deadline } = this.#limits.get(scope);
    return Math.max(Math.min(seconds, (deadline - performance.now()) / 1000), 0);
  }
}
