import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { screenOf } from "../terminal";

// Where the user's selection ends within the node. Null if nothing of it is selected.
function selectionEnd(node: Text): number | null {
  const selection = getSelection();
  const range = selection && !selection.isCollapsed ? selection.getRangeAt(0) : null;
  if (!range?.intersectsNode(node)) return null;
  return range.endContainer === node ? range.endOffset : node.length;
}

// Changes only the end that differs, which leaves a selection before it in place. Returns false, and changes nothing,
// if selected text would have to change.
function update(node: Text, text: string): boolean {
  const before = node.data;
  let same = 0;
  while (same < before.length && before[same] === text[same]) same += 1;
  if (same < (selectionEnd(node) ?? 0)) return false;
  node.replaceData(same, before.length - same, text.slice(same));
  return true;
}

interface Props {
  label: string;
  text: string;
  // The text is only the end of what was printed.
  isCut: boolean;
  isLog?: boolean;
}

// A program's output, as a terminal would show it. It opens at its end, and follows that until the user scrolls away or
// selects something.
export function Output({ label, text, isCut, isLog }: Props) {
  const shown = useMemo(() => screenOf(text, isCut), [text, isCut]);
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  const [isHeld, setHeld] = useState(false);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const node = (element.firstChild ?? element.appendChild(new Text())) as Text;
    const show = () => {
      const isShown = update(node, shown);
      setHeld(!isShown);
      if (isShown) document.removeEventListener("selectionchange", show);
      if (follows.current && selectionEnd(node) === null) element.scrollTo(0, element.scrollHeight);
    };
    document.addEventListener("selectionchange", show);
    show();
    return () => document.removeEventListener("selectionchange", show);
  }, [shown]);

  const onScroll = ({ currentTarget: element }: { currentTarget: HTMLElement }) => {
    follows.current = element.scrollHeight - element.scrollTop - element.clientHeight < 24;
  };
  return (
    <>
      <pre
        class={isLog ? "log" : undefined}
        ref={box}
        onScroll={onScroll}
        tabIndex={0}
        role={isLog ? "log" : "group"}
        aria-live="off"
        aria-label={label}
      />
      {isHeld && <div class="toolbar muted">There is more, which shows once nothing here is selected.</div>}
    </>
  );
}
