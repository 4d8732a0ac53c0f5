"""A trial to interrupt, and what to ask about it."""

from harness import wait_until

# It saves step 1, and step 2 when told to end, and then exits with $code. Restored, it reports what it had saved.
SAVES_WHEN_TOLD = """
if [ -n "$TRIMTAB_RESTORE" ]; then
  report "\\"step\\": $((TRIMTAB_STEP + 1)), \\"loss\\": $(cat "$TRIMTAB_RESTORE/weights")"
  exit
fi
save() {
  mkdir "$TRIMTAB_TRIAL_DIR/saving$1" && echo "$1" > "$TRIMTAB_TRIAL_DIR/saving$1/weights"
  report "\\"step\\": $1, \\"loss\\": 9, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/saving$1\\""
}
trap 'trap "" TERM; save 2; exit ${code:-143}' TERM
save 1
while :; do sleep 600 & wait; done
"""


def await_step(project, step, trial=0):
    wait_until(lambda: [found["step"] for found in project.trials()[trial : trial + 1]] == [step], f"step {step}")


def await_reason(project, words, trial=0):
    wait_until(lambda: any(words in found["reason"] for found in project.trials()[trial : trial + 1]), repr(words))


def outcomes(trial):
    return [attempt["state"] for attempt in trial["attempts"]]


def steps(project, trial=0):
    return [(report["step"], report["attempt"]) for report in project.json("metrics", trial)]
