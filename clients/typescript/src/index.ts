export { Client, type ClientOptions } from "./client.js";
export type * from "./documents.js";
export * from "./errors.js";
export type { components, operations, paths } from "./schema.js";
export { path, type RequestOptions } from "./transport.js";
export { verifyWebhook } from "./webhooks.js";
