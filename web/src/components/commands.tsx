// Command lines for the user to paste into a shell, in any folder.
import { useSweep } from "../state/sweep";
import { Command } from "./controls";

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

// A trial's command, after a change into its folder. No part of it runs if that fails.
export function TrialCommand({ command }: { command: string }) {
  const { folder } = useSweep().status;
  const whole = /[\n;&|]/.test(command) ? `(\n${command}\n)` : command;
  return <Command text={folder === null ? command : `cd ${shellWord(folder)} && ${whole}`} />;
}

// The state folder names the very sweep or step that is shown. `choices` are options of `trimtab logs`.
export function LogsCommand({ trial, choices }: { trial: number; choices: Record<string, string | undefined> }) {
  const options = Object.entries(choices).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return <code>{["trimtab", "logs", useSweep().status.dir, String(trial), ...options].map(shellWord).join(" ")}</code>;
}
