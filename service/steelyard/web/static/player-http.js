// Requests of the player. The player's scripts are classic ones, which a sandboxed frame can load.
"use strict";

const IDLE_TIMEOUT_MS = 10_000;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Resolves to the whole reply, or to null on a network error or after `timeoutMs` without a byte.
// `sentAt` and `receivedAt` bound the moment at which the server built the reply.
async function sendRequest(url, body = null, timeoutMs = IDLE_TIMEOUT_MS) {
  const controller = new AbortController();
  let timer;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), timeoutMs);
  };
  try {
    restartTimer();
    const sentAt = performance.now();
    const options = body === null ? {} : { method: "POST", body: new URLSearchParams(body) };
    const response = await fetch(url, { ...options, signal: controller.signal });
    const receivedAt = performance.now();
    const reader = response.body.getReader();
    const chunks = [];
    for (;;) {
      restartTimer();
      const { done, value } = await reader.read();
      if (done) break;
      chunks.push(value);
    }
    const blob = new Blob(chunks, { type: response.headers.get("Content-Type") ?? "" });
    return { status: response.status, url: response.url, blob, sentAt, receivedAt };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

// Like sendRequest. `json` is set only for a 200 reply that parses, which a captive portal's does not.
async function requestJson(url, body, timeoutMs) {
  const reply = await sendRequest(url, body, timeoutMs);
  if (reply?.status !== 200) return reply;
  return { ...reply, json: await new Response(reply.blob).json().catch(() => undefined) };
}

// Resolves to one of the service's own pages, or to null if the request should be retried.
async function requestPage(url, body) {
  const reply = await sendRequest(url, body);
  if (!reply || reply.status >= 500 || reply.status === 429) return null;
  const page = new DOMParser().parseFromString(await reply.blob.text(), "text/html");
  return page.querySelector("main[data-page]") && { ...reply, page };
}

// Resolves after `milliseconds`, or earlier if the device goes online or the tab is shown or hidden.
function waitForRetry(milliseconds) {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const finish = () => {
      controller.abort();
      resolve();
    };
    setTimeout(finish, milliseconds);
    addEventListener("online", finish, { signal: controller.signal });
    document.addEventListener("visibilitychange", finish, { signal: controller.signal });
  });
}
