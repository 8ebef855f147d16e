import type * as doc from "./documents.js";
import { JobFailed, SteelyardError, WaitTimedOut } from "./errors.js";
import { path, type Query, type RequestOptions, type Settings, Transport } from "./transport.js";

export type ClientOptions = Partial<Settings>;
type File = Blob | Uint8Array;

const UPLOAD_TIMEOUT_MS = 300_000;

/** The everyday calls by name, and `request` for all others. */
export class Client {
  private readonly transport: Transport;
  private readonly longTimeoutMs: number;

  constructor(url: string, key: string, options: ClientOptions = {}) {
    if ("document" in globalThis) {
      throw new TypeError("An API key must stay on a server. Give browsers a session's launch_url.");
    }
    if (!/^https?:\/\//.test(url)) throw new TypeError("The URL must begin with http(s)://.");
    if (!/^[ -~]+$/.test(key?.trim() ?? "")) {
      throw new TypeError("The key is empty, or has characters that no key has.");
    }
    this.transport = new Transport(url.replace(/\/+$/, ""), key.trim(), {
      timeoutMs: options.timeoutMs ?? 30_000,
      retries: options.retries ?? 6,
      backoffMs: options.backoffMs ?? 250,
      fetch: options.fetch ?? fetch,
      sleep: options.sleep ?? ((ms) => new Promise((resolve) => setTimeout(resolve, ms))),
    });
    this.longTimeoutMs = Math.max(this.transport.settings.timeoutMs, UPLOAD_TIMEOUT_MS);
  }

  /** Any call of the API. Gives its JSON, or undefined for a 204. */
  async request<T = unknown>(method: string, path: string, options: RequestOptions = {}) {
    const text = await this.transport.send(method.toUpperCase(), path, options);
    try {
      return (text ? JSON.parse(text) : undefined) as T;
    } catch {
      throw new SteelyardError(`The answer from ${path} is not JSON.`);
    }
  }

  /** Every entry of a list. Pages are fetched as they are needed. */
  async *pages<T = unknown>(path: string, query: Query = {}): AsyncGenerator<T> {
    let page: { items: T[]; next: string | null } | undefined;
    do {
      const cursor: string | null | undefined = page?.next;
      page = await this.request<typeof page>("GET", path, { query: { ...query, cursor } });
      yield* page!.items;
    } while (page!.next !== null);
  }

  /** Create a bank, or make these its items. Discarding stored data needs `force`. */
  putBank(
    bank: string,
    json: doc.BankUpload,
    query: doc.QueryOf<"upload_bank"> = {},
  ): Promise<doc.UploadReport> {
    return this.request("PUT", path("banks", bank), { json, query, timeoutMs: this.longTimeoutMs });
  }

  /** Upload a bank file. With `add`, the bank's other items stay. */
  uploadBank(
    bank: string,
    file: File,
    options: doc.QueryOf<"upload_bank"> & { parameters?: File; add?: boolean } = {},
  ): Promise<doc.UploadReport> {
    const { parameters, add, ...query } = options;
    const body = new FormData();
    for (const [name, part] of Object.entries({ file, parameters })) {
      if (part) body.set(name, new Blob([part as BlobPart]), name);
    }
    const upload = { body, query, repeatable: true, timeoutMs: this.longTimeoutMs };
    return add
      ? this.request("POST", path("banks", bank, "items"), upload)
      : this.request("PUT", path("banks", bank), upload);
  }

  getBank(bank: string): Promise<doc.Bank> {
    return this.request("GET", path("banks", bank));
  }

  items(bank: string, query: doc.QueryOf<"list_items"> = {}): AsyncGenerator<doc.Item> {
    return this.pages(path("banks", bank, "items"), query);
  }

  defineTest(test: string, design: doc.Design): Promise<doc.Test> {
    return this.request("PUT", path("tests", test), { json: design });
  }

  getTest(test: string): Promise<doc.Test> {
    return this.request("GET", path("tests", test));
  }

  /** Retries make only one session. */
  startSession(
    test: string,
    start: doc.Start = {},
    idempotencyKey: string = crypto.randomUUID(),
  ): Promise<doc.Session> {
    const options = { json: start, headers: { "Idempotency-Key": idempotencyKey } };
    return this.request("POST", path("tests", test, "sessions"), { ...options, repeatable: true });
  }

  getSession(sessionId: string): Promise<doc.Session> {
    return this.request("GET", path("sessions", sessionId));
  }

  /** Answer `item`, the session's `next_item`. */
  respond(sessionId: string, item: doc.NextItem, answer: doc.Answer): Promise<doc.Session> {
    const options = { json: { ...answer, item: item.id, position: item.position }, repeatable: true };
    return this.request("POST", path("sessions", sessionId, "responses"), options);
  }

  finishSession(sessionId: string): Promise<doc.Session> {
    return this.request("POST", path("sessions", sessionId, "finish"), { repeatable: true });
  }

  sessions(
    test: string,
    query: doc.QueryOf<"list_sessions"> = {},
  ): AsyncGenerator<doc.SessionSummary> {
    return this.pages(path("tests", test, "sessions"), query);
  }

  /** A CSV with a row for each session, or for each response. */
  export(test: string, kind: "results" | "responses" = "results"): Promise<string> {
    const options = { timeoutMs: this.longTimeoutMs };
    return this.transport.send("GET", path("tests", test, `${kind}.csv`), options);
  }

  /** The job once it has finished. Throws JobFailed or WaitTimedOut. */
  async waitForJob(
    jobId: string,
    options: { timeoutMs?: number; progress?: (share: number) => void } = {},
  ): Promise<doc.Job> {
    const deadline = performance.now() + (options.timeoutMs ?? 3_600_000);
    for (let pause = 50; ; pause = Math.min(1.5 * pause, 2_000)) {
      const job = await this.request<doc.Job>("GET", path("jobs", jobId));
      options.progress?.(job.progress);
      if (job.status === "finished") return job;
      if (job.status === "failed" || job.status === "cancelled") throw new JobFailed(job);
      if (performance.now() >= deadline) {
        throw new WaitTimedOut(`The job ${jobId} is still ${job.status}.`);
      }
      await this.transport.settings.sleep(pause);
    }
  }
}
