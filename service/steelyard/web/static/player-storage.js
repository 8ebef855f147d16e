// Drafts and unacknowledged answers of one session. Every entry belongs to one position, so a tab
// that shows an earlier question cannot overwrite or remove the entry of a later one.
"use strict";

// A frame may be denied storage, and storage may be full. `action` then yields undefined.
function accessStorage(name, action) {
  try {
    return action(window[name]);
  } catch {
    return undefined;
  }
}

class AnswerStorage {
  constructor(sessionId) {
    this.prefix = `steelyard:${sessionId}`;
  }

  // sessionStorage holds this tab's draft, and localStorage the most recent edit in any tab.
  saveDraft(position, answers) {
    for (const name of ["sessionStorage", "localStorage"]) {
      this.#write(name, `${this.prefix}:draft:${position}`, { position, answers });
    }
  }

  getTabDraft(position) {
    return this.#read("sessionStorage", `${this.prefix}:draft:${position}`)?.answers;
  }

  getLatestDraft(position) {
    return this.#read("localStorage", `${this.prefix}:draft:${position}`)?.answers;
  }

  removeSharedDrafts(beforePosition) {
    this.#removeEntries((entry) => entry.answers && entry.position < beforePosition);
  }

  // The first answer submitted for a position is not replaced. Returns whether `body` is stored.
  savePending(position, body) {
    const key = `${this.prefix}:pending:${position}`;
    if (!this.#read("localStorage", key)) this.#write("localStorage", key, { sent: true, body });
    return this.#read("localStorage", key)?.body === body;
  }

  getPending() {
    return this.#listEntries().find(([, entry]) => entry.sent)?.[1].body;
  }

  removePending(body) {
    this.#removeEntries((entry) => entry.body === body);
  }

  #read(name, key) {
    return accessStorage(name, (storage) => JSON.parse(storage.getItem(key)));
  }

  #write(name, key, entry) {
    accessStorage(name, (storage) => storage.setItem(key, JSON.stringify(entry)));
  }

  #listEntries() {
    return (accessStorage("localStorage", Object.keys) ?? [])
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => [key, this.#read("localStorage", key) ?? {}]);
  }

  #removeEntries(predicate) {
    for (const [key, entry] of this.#listEntries()) {
      if (predicate(entry)) accessStorage("localStorage", (storage) => storage.removeItem(key));
    }
  }
}
