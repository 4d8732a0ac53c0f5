import { reportSource, type Recorded } from "./report";
import { server } from "./server";

const recorded = document.getElementById("recorded")?.textContent;

export const source = recorded ? reportSource(JSON.parse(recorded) as Recorded) : server;
export const isReport = source.recordedAt !== null;
