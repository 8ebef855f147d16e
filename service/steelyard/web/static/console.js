// Keeps the part of a page called #live up to date. Every page works without it.
"use strict";

const live = document.querySelector("#live");
const follow = document.querySelector("[data-follow]");
const waiting = live?.hasAttribute("data-until-gone");

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) return true;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("#live");
  if (!fresh) {
    if (waiting) location.reload();
    return false;
  }
  // Leave it alone while someone's keyboard focus, selection or scrolling is in it.
  const inUse = live.contains(document.activeElement) || !getSelection().isCollapsed
    || live.querySelector(".scroll")?.scrollLeft;
  if (inUse) return true;
  if (fresh.innerHTML !== live.innerHTML) live.replaceChildren(...fresh.childNodes);
  return !fresh.hasAttribute("data-settled");
}

async function watch() {
  const paused = document.hidden || follow?.querySelector("input").checked === false;
  if (paused || await refresh().catch(() => true)) setTimeout(watch, waiting ? 700 : 3000);
  else if (follow) follow.hidden = true;
}

if (follow) follow.hidden = false;
if (follow || waiting) setTimeout(watch, waiting ? 700 : 3000);
