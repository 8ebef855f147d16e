// The page works without this script. It adds the countdown, drafts, the preview of a number, and
// retries. Sending an answer twice is harmless, so an answer is sent until it is acknowledged.
"use strict";

const MAX_RETRY_DELAY_MS = 1300;
const POLL_TIMEOUT_MS = 5000;
const MAX_CLOCK_AGE_MS = 4000;
const SERVER_GRACE_MS = 1500;
const WARNING_SECONDS = { item: 10, test: 60 };

const $ = (selector) => document.querySelector(selector);
const messages = JSON.parse($("#status").dataset.messages);
const pageUrl = $("main").dataset.url;
const storage = new AnswerStorage($("main").dataset.session);
let view; // the state of the current <main>
let isLoading = false;
let hasUnsavedAnswer = false;
let clickedMain;
let previewTimer;

function setStatus(text) {
  if ($("#status").textContent !== text) $("#status").textContent = text;
}

const isTimed = () => view.countdown.getSecondsLeft() < Infinity;
const describeOffline = (message) => (view.form && isTimed() ? `${message} ${messages.outage}` : message);
const getAnswerInputs = () => [...view.form.querySelectorAll("[name=answer]")];
const readAnswers = () => getAnswerInputs()
  .filter((input) => input.type === "text" || input.checked)
  .map((input) => input.value);

function setLocked(isLocked) {
  for (const control of view.main.querySelectorAll("input, button")) control.disabled = isLocked;
}

// Loading pages

async function loadPage(url, body = null, isAnswer = false) {
  if (isLoading) return;
  isLoading = true;
  setLocked(true);
  const slowTimer = setTimeout(() => setStatus(isAnswer ? messages.sending : messages.loading), 1500);
  let reply = await requestPage(url, body);
  clearTimeout(slowTimer);
  for (let delay = 500; !reply; delay = Math.min(2 * delay, MAX_RETRY_DELAY_MS)) {
    setStatus(describeOffline(isAnswer ? messages.answerKept : messages.offline));
    await waitForRetry(delay * (0.5 + Math.random()));
    reply = await requestPage(url, isAnswer ? confirmReading(body) : body);
  }
  if (isAnswer) storage.removePending(body);
  if (isAnswer && reply.status === 422) view.rejectedBody = confirmReading(body);
  isLoading = hasUnsavedAnswer = false;
  showPage(reply);
}

// Without `confirmed`, the server may hand a number back to show how it is read.
function confirmReading(body) {
  const fields = new URLSearchParams(body);
  fields.set("confirmed", fields.get("answer") ?? "");
  return fields.toString();
}

function submitAnswer(body) {
  if (isLoading) return;
  hasUnsavedAnswer = !storage.savePending(view.clock.position, body);
  loadPage(pageUrl, body, true);
}

function sendPendingAnswer() {
  const body = storage.getPending();
  if (body) loadPage(pageUrl, body, true);
}

const getScriptUrls = (page) => [...page.querySelectorAll("script[data-player]")]
  .map((script) => script.getAttribute("src")).join();
const loadedScripts = getScriptUrls(document);

function showPage(reply) {
  // After an upgrade of the service, the new page needs its own scripts.
  const scripts = getScriptUrls(reply.page);
  if (scripts && scripts !== loadedScripts) return location.replace(reply.url);
  const main = reply.page.querySelector("main");
  const clock = JSON.parse(main.dataset.clock ?? "null");
  setStatus("");
  if (view.form && main.dataset.page === "question" && clock.position === view.clock.position) {
    // The question stays in the document, so that its sound plays on and its draft stays.
    for (const id of ["#notices", "#validation"]) $(id).replaceChildren(...main.querySelector(id).childNodes);
    $("#answer")?.setAttribute("aria-invalid", String(Boolean($("#error"))));
    reopenQuestion();
    getAnswerInputs()[0].focus();
    sendPendingAnswer();
    updateClock(clock, reply);
    return;
  }
  document.title = reply.page.title;
  view.sound?.close();
  view.main.replaceWith(main);
  try {
    history.replaceState(null, "", reply.url.replace(/\?notice=.*/, ""));
  } catch { /* not allowed in a sandboxed frame */ }
  if ($("#notice")) $("h1").setAttribute("aria-describedby", "notice");
  scrollTo(0, 0);
  $("h1").focus();
  initializeView(reply);
}

function initializeView(timing) {
  const main = $("main");
  const clock = JSON.parse(main.dataset.clock ?? "null");
  view = { main, clock, form: $("#question"), countdown: new Countdown(), state: "open" };
  if (!clock) return;
  $("#preview")?.remove();
  $("#auto-submit")?.removeAttribute("hidden");
  markScrollableElements();
  localizeTimes();
  queueExpiredDrafts();
  storage.removeSharedDrafts(clock.status === "finished" ? Infinity : clock.position);
  if (view.form) {
    restoreDraft();
    if ($(".sound")) view.sound = new QuestionSound($(".sound"), messages);
  }
  sendPendingAnswer();
  updateClock(clock, timing);
  if (view.form && isTimed()) reportLoaded(view);
  if (main.dataset.page !== "feedback") pollClock(view);
}

// The server does not know the device's time zone.
function localizeTimes() {
  const options = { dateStyle: "long", timeStyle: "long" };
  for (const time of document.querySelectorAll("#window time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, options);
  }
}

function markScrollableElements() {
  for (const element of document.querySelectorAll(".scrollable")) {
    if (element.scrollWidth > element.clientWidth + 1) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  }
}

// Drafts and numbers

// The server stores the draft of an item that expired while no page showed it as a late answer.
function queueExpiredDrafts() {
  for (const position of JSON.parse(view.main.dataset.expiredPositions)) {
    const body = buildDraftBody(position, storage.getLatestDraft(position) ?? []);
    if (body) storage.savePending(position, body);
  }
}

function buildDraftBody(position, answers) {
  const fields = answers.map((answer) => ["answer", answer]);
  return answers[0]?.trim() ? confirmReading([["position", position], ...fields]) : null;
}

function restoreDraft() {
  const { position } = view.clock;
  const latestAnswers = storage.getLatestDraft(position);
  const answers = storage.getTabDraft(position) ?? latestAnswers;
  if (answers && !latestAnswers) storage.saveDraft(position, answers); // the session was reopened
  for (const input of answers ? getAnswerInputs() : []) {
    if (input.type === "text") input.value = answers[0] ?? "";
    else input.checked = answers.includes(input.value);
  }
  previewNumber();
}

async function previewNumber() {
  const [output, input] = [$("#reading"), $("#answer")];
  const answer = input?.value;
  if (!output || !answer.trim()) return;
  const reply = await requestJson(output.dataset.url, { answer });
  if (reply?.json && input.value === answer) output.textContent = reply.json.text;
}

// Clocks

async function reportLoaded(owner) {
  await owner.sound?.preload();
  if (owner.sound || owner.clock.hold_seconds > 0) {
    await refreshClock(owner, `${pageUrl}/loaded/${owner.clock.position}`, "");
  }
}

function getPollDelay(owner) {
  if (owner.main.dataset.page === "paused" || owner.isOffline) return 1000;
  if (!owner.form || !isTimed()) return 10_000;
  const secondsLeft = owner.countdown.getSecondsLeft();
  return secondsLeft > 0 && secondsLeft < 8 ? 1000 : 3000;
}

async function pollClock(owner) {
  while (owner === view && owner.state !== "stale") {
    await waitForRetry(getPollDelay(owner));
    const isIdle = document.hidden && !(owner.form && isTimed());
    if (owner === view && !isLoading && !isIdle) await refreshClock(owner);
  }
}

async function refreshClock(owner, url = `${pageUrl}/clock`, body = null) {
  const reply = await requestJson(url, body, POLL_TIMEOUT_MS);
  if (owner !== view || isLoading || reply?.sentAt < owner.synchronizedAt) return;
  if (owner.isOffline) setStatus("");
  owner.isOffline = !reply?.json;
  if (reply?.status === 403 || reply?.status === 404) {
    owner.state = "stale"; // the link has expired
    if (owner.form) loadPage(pageUrl);
  } else if (reply?.json) {
    applyClock(reply.json, reply);
  } else if (owner.form && isTimed()) {
    setStatus(describeOffline(messages.offline));
  }
}

// Loading a page opens the pending item and starts its clock, so a tab that is behind does not.
function applyClock(clock, timing) {
  const isBehind = clock.position !== view.clock.position;
  const isStopped = ["paused", "finished"].includes(clock.status);
  const hasExpired = view.state === "confirming" || (clock.test_seconds === 0 && !isBehind);
  if (!view.form) {
    const hasChanged = clock.status !== view.clock.status || clock.test_seconds > view.clock.test_seconds + 1;
    if (hasChanged && !(isBehind && view.main.dataset.page === "start")) loadPage(pageUrl);
  } else if (isStopped && hasExpired && buildFinalBody()) {
    submitAnswer(buildFinalBody()); // the server records it as a late answer
  } else if (isStopped) {
    loadPage(pageUrl);
  } else if (isBehind) {
    closeQuestion("stale");
  } else {
    updateClock(clock, timing);
  }
}

function updateClock(clock, timing) {
  view.synchronizedAt = timing.sentAt;
  view.countdown.synchronize(clock, timing);
  if (!view.form || !isTimed()) return;
  const secondsLeft = view.countdown.getSecondsLeft();
  if (view.state !== "open" && secondsLeft > 0) reopenQuestion();
  else if (view.state === "confirming") view.state = "open";
  // A hidden tab runs intervals as rarely as once a minute, but a single timeout on time.
  clearTimeout(view.expiryTimer);
  view.expiryTimer = setTimeout(renderCountdown, 1000 * Math.min(secondsLeft, 3600) + 10);
  renderCountdown(true);
}

function renderCountdown(isConfirmed = false) {
  if (!view.form || view.state !== "open") return;
  for (const timer of view.main.querySelectorAll("[role=timer]")) {
    const { scope } = timer.dataset;
    const seconds = Math.ceil(view.countdown.getSecondsLeft(scope));
    const isLow = seconds <= WARNING_SECONDS[scope];
    if (isLow && timer.className === "ample" && !$("#status").textContent) {
      showWarning(messages[scope].replace("{count}", seconds));
    }
    timer.textContent = formatCountdown(seconds);
    timer.className = isLow ? "low" : "ample";
  }
  if (!isLoading && view.countdown.getSecondsLeft() === 0) handleExpiry(isConfirmed);
}

async function showWarning(text) {
  setStatus(text);
  await sleep(5000);
  if ($("#status").textContent === text) setStatus("");
}

// The countdown is trusted only if the server confirmed it recently: an outage gives time back.
function handleExpiry(isConfirmed) {
  const isRecent = !view.isOffline && performance.now() - view.synchronizedAt < MAX_CLOCK_AGE_MS;
  view.finalBody = buildFinalBody();
  if (!isConfirmed && !isRecent) {
    view.state = "confirming";
    setLocked(true);
    if (view.finalBody) storage.savePending(view.clock.position, view.finalBody);
    refreshClock(view);
  } else if (view.finalBody && view.finalBody !== view.rejectedBody) {
    submitAnswer(view.finalBody);
  } else {
    closeQuestion("expired");
  }
}

// Every tab sends the most recent edit, so a forgotten tab cannot win with an older draft.
function buildFinalBody() {
  const { position } = view.clock;
  return buildDraftBody(position, storage.getLatestDraft(position) ?? readAnswers());
}

// The next question waits for the examinee, because its own time would start.
async function closeQuestion(state) {
  const owner = view;
  owner.state = state;
  setLocked(true);
  if (state === "expired") await sleep(SERVER_GRACE_MS);
  if (owner !== view || owner.state !== state) return;
  // Past its grace period, the server records the text that it rejected before.
  if (state === "expired" && owner.finalBody) return submitAnswer(owner.finalBody);
  setStatus("");
  $("#expired").hidden = true;
  $(`#${state}`).hidden = false;
  $(`#${state} a`).focus();
}

function reopenQuestion() {
  const hadFocus = document.activeElement.matches("body, #expired a");
  if (view.finalBody) storage.removePending(view.finalBody);
  view.state = "open";
  $("#expired").hidden = $("#stale").hidden = true;
  setLocked(false);
  if (hadFocus) $("#answer")?.focus();
}

// Events

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(event.target, event.submitter));
  if (event.target !== view.form) return loadPage(pageUrl, fields);
  submitAnswer($("#reading")?.textContent ? confirmReading(fields) : fields.toString());
});
document.addEventListener("input", () => {
  storage.saveDraft(view.clock.position, readAnswers());
  $("#validation").replaceChildren();
  $("#answer")?.setAttribute("aria-invalid", "false");
  $("#reading")?.replaceChildren();
  clearTimeout(previewTimer);
  previewTimer = setTimeout(previewNumber, 250);
});
document.addEventListener("click", (event) => {
  // The second click of a double click must not act on the page that the first one loaded.
  if (event.detail === 1) clickedMain = view.main;
  if (event.detail > 1 && (clickedMain !== view.main || event.target.closest("button, a"))) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.matches("a[data-load]")) {
    event.preventDefault();
    loadPage(event.target.href);
  }
}, { capture: true });
addEventListener("beforeunload", (event) => hasUnsavedAnswer && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && loadPage(location.href));
addEventListener("resize", markScrollableElements);

const [navigationTiming] = performance.getEntriesByType("navigation");
initializeView({
  sentAt: navigationTiming?.requestStart ?? 0,
  receivedAt: navigationTiming?.responseStart ?? performance.now(),
});
setInterval(renderCountdown, 100);
