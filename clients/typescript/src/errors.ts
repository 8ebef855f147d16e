import type { FieldError, Job } from "./documents.js";

/** Every error of this package. */
export class SteelyardError extends Error {
  override name = this.constructor.name;
}

/** No answer came, after every safe retry. The request may or may not have taken effect. */
export class ConnectionFailed extends SteelyardError {}

/** The service refused the request, with an RFC 9457 problem. */
export class Problem extends SteelyardError {
  constructor(
    readonly status: number,
    detail: string,
    readonly errors: FieldError[] = [],
  ) {
    super(detail);
  }
}

/** 401: the key is missing, wrong or revoked. */
export class Unauthorized extends Problem {}
/** 403: the key lacks the scope. */
export class Forbidden extends Problem {}
/** 404. */
export class NotFound extends Problem {}
/** 409: for an answer, read the session again to see what is pending. */
export class Conflict extends Problem {}
/** 412: someone else has made a newer version. */
export class PreconditionFailed extends Problem {}
/** 413. */
export class TooLarge extends Problem {}
/** 422: `errors` lists every bad field. */
export class InvalidInput extends Problem {}
/** 429, after every retry. */
export class RateLimited extends Problem {}
/** 502, 503 or 504, after every safe retry. */
export class Unavailable extends Problem {}

/** The job failed or was cancelled. */
export class JobFailed extends SteelyardError {
  constructor(readonly job: Job) {
    super(job.error?.detail ?? "The job was cancelled.");
  }
}

/** The job is still going. */
export class WaitTimedOut extends SteelyardError {}

/** A webhook's request is not from the service, or is too old. */
export class BadSignature extends SteelyardError {}
