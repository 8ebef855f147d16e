// Leaves a transient error page once the service responds. It probes before it navigates, because
// a navigation to a closed port would end on the browser's error page, which has no script.
"use strict";

const PROBE_TIMEOUT_MS = 5000;

async function probeService() {
  const url = document.querySelector("#retry").href;
  const options = { method: "HEAD", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
  const response = await fetch(url, options).catch(() => null);
  if (response && response.status < 500 && response.status !== 429) location.replace(url);
  else scheduleProbe();
}

function scheduleProbe() {
  setTimeout(probeService, 500 + 500 * Math.random());
}

scheduleProbe();
