// Turns what a program printed into what a terminal would have left on its screen.

// In order: a control sequence, which the end of the text may cut short; a title or link; any other escape; a control
// character other than a tab; plain text.
const TOKENS =
  // eslint-disable-next-line no-control-regex -- these are what it reads
  /\x1b\[([0-?]*)[ -/]*([@-~]|$)|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\|$)|\x1b[ -/]*[0-~]?|([\x00-\x08\x0a-\x1f])|([^\x00-\x08\x0a-\x1f]+)/g;

// Columns are not tracked. Text that starts a line replaces it, and other text is added to it.
class Screen {
  readonly lines = [""];
  private row = 0;
  private isAtStart = true;

  write(text: string): void {
    this.lines[this.row] = (this.isAtStart ? "" : this.line) + text;
    this.isAtStart = false;
  }

  control(character: string): void {
    if (character === "\b" && !this.isAtStart) this.lines[this.row] = this.line.slice(0, -1);
    if (character === "\n" && ++this.row === this.lines.length) this.lines.push("");
    if (character === "\n" || character === "\r") this.isAtStart = true;
  }

  // Colours and all other sequences are dropped.
  sequence(command: string, number: number): void {
    const rows = { A: -1, F: -1, B: 1, E: 1 }[command] ?? 0;
    this.row = Math.max(0, Math.min(this.lines.length - 1, this.row + rows * (number || 1)));
    if (command === "E" || command === "F" || (command === "G" && number <= 1)) this.isAtStart = true;
    const erasesBelow = command === "J" && number === 0;
    if (erasesBelow) this.lines.length = this.row + 1;
    if ((erasesBelow && this.isAtStart) || (command === "K" && (this.isAtStart || number > 0)))
      this.lines[this.row] = "";
  }

  private get line(): string {
    return this.lines[this.row] ?? "";
  }
}

// `isCut` says that the text is only the end of the output, so that it may begin within a line or a colour code.
export function screenOf(output: string, isCut: boolean): string {
  const screen = new Screen();
  const whole = isCut ? output.replace(/^[^\r\n]{0,400}[\r\n](?=.*\S)/s, "") : output;
  for (const [, parameters = "", command, control, text] of whole.matchAll(TOKENS)) {
    if (text) screen.write(text);
    else if (control) screen.control(control);
    else if (command) screen.sequence(command, Number(parameters) || 0);
  }
  return screen.lines
    .map((line) => line.trimEnd())
    .join("\n")
    .trimEnd();
}
