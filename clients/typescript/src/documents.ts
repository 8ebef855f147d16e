/** Short names for the generated types. */
import type { components, operations } from "./schema.js";

export type Schemas = components["schemas"];
export type Bank = Schemas["Bank"];
export type BankUpload = Schemas["BankUpload"];
export type Design = Schemas["Design"];
export type FieldError = Schemas["FieldError"];
export type Item = Schemas["Item"];
export type Job = Schemas["Job"];
export type NextItem = Schemas["NextItem"];
export type Session = Schemas["Session"];
export type SessionSummary = Schemas["SessionSummary"];
export type Start = Schemas["Start"];
export type Test = Schemas["Test"];
export type UploadReport = Schemas["UploadReport"];

export type QueryOf<Operation extends keyof operations> = NonNullable<
  operations[Operation]["parameters"]["query"]
>;

export type Answer = { score: number } | { answer: string | number | string[] } | { skip: true };

export type WebhookEvent = { timestamp: string } & (
  | {
      type: "session.finished" | "session.corrected" | "session.voided";
      data: (SessionSummary & { revision: number }) | { id: string; removed: true };
    }
  | { type: "webhook.ping"; data: { id: string } }
);
