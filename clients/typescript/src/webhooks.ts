import type { WebhookEvent } from "./documents.js";
import { BadSignature } from "./errors.js";

const TOLERANCE_MS = 300_000;

/** The event, if it is signed and recent. `body` must be the request's very text or bytes. */
export async function verifyWebhook(
  secret: string,
  headers: Headers | Record<string, string | string[] | undefined>,
  body: string | Uint8Array,
  nowMs: number = Date.now(),
): Promise<WebhookEvent> {
  const sent = new Headers(headers as HeadersInit);
  const text = typeof body === "string" ? body : new TextDecoder().decode(body);
  const timestamp = sent.get("webhook-timestamp");
  const signed = new TextEncoder().encode(`${sent.get("webhook-id")}.${timestamp}.${text}`);
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const raw = fromBase64(secret.replace(/^whsec_/, ""));
  const key = await crypto.subtle.importKey("raw", raw, hmac, false, ["verify"]);
  const offered = (sent.get("webhook-signature") ?? "").matchAll(/\bv1,([A-Za-z0-9+/]{43}=)/g);
  const checks = [...offered].map(([, signature]) =>
    crypto.subtle.verify(hmac, key, fromBase64(signature!), signed),
  );
  if (!(await Promise.all(checks)).includes(true)) {
    throw new BadSignature("The request is not signed with this secret.");
  }
  if (!(Math.abs(nowMs - 1000 * Number(timestamp)) <= TOLERANCE_MS)) {
    throw new BadSignature("The request's time is over five minutes from this machine's.");
  }
  return JSON.parse(text);
}

function fromBase64(text: string) {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}
