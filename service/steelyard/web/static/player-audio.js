// The sound of one question. A limited play is counted only after the browser has decoded the sound.
"use strict";

class QuestionSound {
  #audio = new Audio();
  #download;
  #objectUrl;
  #playId;
  #isCounted = false;

  constructor(container, messages) {
    this.container = container;
    this.messages = messages;
    this.button = container.querySelector("#play");
    this.source = this.button?.dataset.source ?? container.querySelector("audio").src;
    this.button?.addEventListener("click", () => this.#play());
  }

  // In a timed test the server holds the clocks during this download.
  async preload() {
    if (this.button?.dataset.left === "0") return;
    const url = await this.#getObjectUrl();
    const controls = this.container.querySelector("audio");
    if (url && controls?.paused && !controls.currentTime) controls.src = url;
  }

  close() {
    this.#audio.pause();
    URL.revokeObjectURL(this.#objectUrl);
  }

  #getObjectUrl() {
    this.#download ??= sendRequest(this.source, "").then((reply) => {
      if (reply?.status === 403 && this.button) this.button.dataset.left = 0;
      if (reply?.status === 200 && reply.blob.type.startsWith("audio/")) {
        this.#objectUrl = URL.createObjectURL(reply.blob);
      } else {
        this.#download = undefined;
      }
      return this.#objectUrl;
    });
    return this.#download;
  }

  #report(message, isReady) {
    const count = this.button.dataset.left;
    const text = `${message} ${this.messages.playsLeft.replace("{count}", count)}`;
    this.container.querySelector("#plays").textContent = text.trim();
    this.button.setAttribute("aria-disabled", String(!isReady || (count === "0" && !this.#isCounted)));
  }

  async #play() {
    if (this.button.getAttribute("aria-disabled") === "true") return;
    this.#report(this.messages.loading, false);
    this.#audio.load(); // Safari lets a sound start later only if it was touched during the click
    const reportFailure = () => this.#report(this.messages.soundFailed, true);
    try {
      await this.#decode();
      if (!this.#isCounted) await this.#countPlay();
      if (!this.container.isConnected) return;
      // A pause by the system, as for a phone call, must not leave the button disabled.
      this.#audio.onpause = () => this.#report("", true);
      this.#audio.onerror = reportFailure;
      await this.#audio.play();
      this.#isCounted = false;
      this.#report(this.messages.playing, false);
    } catch {
      reportFailure();
    }
  }

  async #decode() {
    const url = await this.#getObjectUrl();
    if (!url) throw new Error("The download of the sound failed.");
    await new Promise((resolve, reject) => {
      Object.assign(this.#audio, { oncanplay: resolve, onerror: reject, src: url });
    });
  }

  // The id stays the same until the server acknowledges it, so a lost reply costs no play.
  async #countPlay() {
    this.#playId ??= String(Math.random());
    const body = { play: this.#playId, seconds: this.#audio.duration };
    const reply = await requestJson(this.button.dataset.countUrl, body);
    if (reply?.status === 403) this.button.dataset.left = 0;
    if (!reply?.json) throw new Error(`Counting the play failed with status=${reply?.status}.`);
    this.button.dataset.left = reply.json.plays_left;
    this.#playId = undefined;
    this.#isCounted = true;
  }
}
