/** Sending a request, and sending it again only when that cannot do anything twice. */
import * as errors from "./errors.js";

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

export interface RequestOptions {
  json?: unknown;
  body?: Blob | FormData | string;
  query?: Query;
  headers?: Record<string, string>;
  /** Whether to send it again after a lost reply. Default: a GET, PUT or DELETE without If-Match. */
  repeatable?: boolean;
  timeoutMs?: number;
}

export interface Settings {
  /** For one whole attempt. */
  timeoutMs: number;
  retries: number;
  /** The pause before a retry starts near this and doubles. */
  backoffMs: number;
  fetch: typeof fetch;
  sleep: (milliseconds: number) => Promise<void>;
}

const LONGEST_BACKOFF_MS = 8_000;
const LONGEST_RETRY_AFTER_MS = 60_000;
// How long a request may wait out rate limits before each further 429 uses up a retry.
const RATE_LIMIT_BUDGET_MS = 120_000;
const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
const PROBLEMS: Record<number, typeof errors.Problem> = {
  401: errors.Unauthorized,
  403: errors.Forbidden,
  404: errors.NotFound,
  409: errors.Conflict,
  412: errors.PreconditionFailed,
  413: errors.TooLarge,
  422: errors.InvalidInput,
  429: errors.RateLimited,
  502: errors.Unavailable,
  503: errors.Unavailable,
  504: errors.Unavailable,
};

/** `path("banks", bank, "items", item)` is `/v1/banks/...`, with each part escaped. */
export function path(...parts: string[]): string {
  if (parts.some((part) => ["", ".", ".."].includes(part))) {
    throw new TypeError("An empty name, . or .. cannot be part of a path.");
  }
  return `/v1/${parts.map(encodeURIComponent).join("/")}`;
}

interface Failure {
  error: errors.SteelyardError;
  mayHaveRun: boolean;
  askedWaitMs: number;
}

export class Transport {
  // Truly private, so that logging a client does not show its key.
  readonly #key: string;

  constructor(
    private readonly url: string,
    key: string,
    readonly settings: Settings,
  ) {
    this.#key = key;
  }

  /** The answer's text, which is empty for a DELETE whose earlier attempt has worked. */
  async send(method: string, path: string, options: RequestOptions): Promise<string> {
    const headers = new Headers({ ...options.headers, Authorization: `Bearer ${this.#key}` });
    let body = options.body;
    if (options.json !== undefined) {
      body = JSON.stringify(options.json);
      headers.set("Content-Type", "application/json");
    }
    const repeatable =
      options.repeatable ?? (["GET", "PUT", "DELETE"].includes(method) && !headers.has("If-Match"));
    const url = this.url + path + queryString(options.query ?? {});
    const { retries, backoffMs, timeoutMs, sleep } = this.settings;
    let ranBefore = false;
    let rateLimitWaitMs = 0;
    for (let attempt = 0; ; ) {
      const signal = AbortSignal.timeout(options.timeoutMs ?? timeoutMs);
      const init: RequestInit = { method, headers, body, signal, redirect: "manual" };
      const outcome = await this.attempt(url, init);
      if (typeof outcome === "string") return outcome;
      const { error, mayHaveRun, askedWaitMs } = outcome;
      if (error instanceof errors.NotFound && method === "DELETE" && ranBefore) return "";
      const passing = [errors.ConnectionFailed, errors.Unavailable, errors.RateLimited].some(
        (kind) => error instanceof kind,
      );
      const hopeless = !passing || attempt >= retries || askedWaitMs > LONGEST_RETRY_AFTER_MS;
      if (hopeless || (mayHaveRun && !repeatable)) throw error;
      ranBefore ||= mayHaveRun;
      const backoff = Math.min(backoffMs * 2 ** attempt, LONGEST_BACKOFF_MS);
      await sleep(askedWaitMs + backoff * (0.5 + Math.random() / 2));
      const isRateLimited = error instanceof errors.RateLimited && askedWaitMs > 0;
      if (isRateLimited) rateLimitWaitMs += Math.max(askedWaitMs, 1000);
      if (!isRateLimited || rateLimitWaitMs > RATE_LIMIT_BUDGET_MS) attempt++;
    }
  }

  private async attempt(url: string, init: RequestInit): Promise<string | Failure> {
    const { fetch } = this.settings;
    try {
      const response = await fetch(url, init);
      const text = await response.text();
      if (response.ok) return text;
      const askedWaitMs = retryAfterMs(response.headers.get("Retry-After") ?? "0");
      return { error: problem(response, text), mayHaveRun: response.status !== 429, askedWaitMs };
    } catch (cause) {
      const inner = ((cause as Error).cause ?? cause) as Error & { code?: string };
      const message = `No answer from ${this.url}: ${inner.message || inner.code}`;
      const error = new errors.ConnectionFailed(message, { cause });
      return { error, mayHaveRun: !NEVER_SENT.includes(inner.code ?? ""), askedWaitMs: 0 };
    }
  }
}

function queryString(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

function problem({ status, headers }: Response, text: string): errors.Problem {
  // A proxy in between answers in a form of its own.
  const ours = headers.get("Content-Type")?.startsWith("application/problem+json");
  const document = ours ? JSON.parse(text) : {};
  const Kind = PROBLEMS[status] ?? errors.Problem;
  return new Kind(status, document.detail ?? `The server answered ${status}.`, document.errors);
}

function retryAfterMs(text: string): number {
  const wait = /^\d+$/.test(text) ? 1000 * Number(text) : Date.parse(text) - Date.now();
  return wait > 0 ? wait : 0;
}
