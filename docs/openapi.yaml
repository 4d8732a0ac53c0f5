openapi: 3.1.0
info:
  title: trimtab
  version: "1"
  description: >-
    Reads and steers experiments through the same code as the command line. Times are seconds, and moments count from
    1970. A later release may add keys and routes.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /api/v1
security:
  - bearer: []
  - query: []

paths:
  /:
    get:
      operationId: about
      summary: The server's version, and whether this token may steer
      responses:
        "200":
          description: The server
          content:
            application/json:
              schema:
                type: object
                required: [version, read_only]
                properties: {version: {type: string}, read_only: {type: boolean}}
        default: &error {$ref: "#/components/responses/Error"}
  /openapi.json:
    get:
      operationId: openapi
      summary: This document
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object, required: [paths]}}}}
        default: *error
  /experiments:
    get:
      operationId: list
      summary: Every experiment, as `trimtab list`, with results that were set aside and Studies in the folders below
      responses:
        "200":
          description: Each one's status, with the `id` that names it in a path
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, name, state, reason, counts, best, dir]
                  properties: {id: {type: string}}
                  anyOf:
                    - $ref: "#/components/schemas/Status"
                    - $ref: "#/components/schemas/PipelineStatus"
                    - properties: {state: {const: unreadable}}
        default: *error
  /comparison:
    get:
      operationId: compare
      summary: Sweeps side by side, as `trimtab compare`. Each later one is held against the first
      parameters:
        - name: experiment
          in: query
          required: true
          description: Each an `id` from the list
          schema: {type: array, minItems: 2, maxItems: 8, items: {type: string}}
        - name: step
          in: query
          description: None, or one for each `experiment`. It is empty where no step is meant
          schema: {type: array, items: {type: string}}
      responses:
        "200":
          description: docs/commands.md describes the keys
          content:
            application/json:
              schema:
                type: object
                required: [sweeps, contrasts, parameters]
                properties:
                  sweeps:
                    type: array
                    items: {type: object, required: [label, name, dir, state, objective, counts, runs, elapsed, best, verdict]}
                  contrasts: {type: array, items: {type: object, required: [sweep, gap, differences]}}
                  parameters: {type: array, items: {type: object, required: [parameter, regions, moves]}}
        default: *error

  /experiments/{experiment}:
    parameters: &sweep
      - &experiment {$ref: "#/components/parameters/experiment"}
      - &step {$ref: "#/components/parameters/step"}
      - &revision {$ref: "#/components/parameters/revision"}
    get:
      operationId: status
      summary: How it stands and why, as `trimtab status`
      responses:
        "200":
          description: Of a sweep or a step; or without `step`, of a pipeline
          content:
            application/json:
              schema: {oneOf: [$ref: "#/components/schemas/Status", $ref: "#/components/schemas/PipelineStatus"]}
        default: *error
  /experiments/{experiment}/config:
    parameters: *sweep
    get:
      operationId: config
      summary: The sweep's settings, as they hold now
      responses:
        "200":
          description: With the config file's key names, in their long form. Here alone, durations are milliseconds
          content:
            application/json:
              schema:
                type: object
                required: [name, command, objective, constraints, space, search, scheduler, limits, executor]
                properties:
                  objective: {type: array, items: {$ref: "#/components/schemas/Objective"}}
                  space: {type: object, additionalProperties: {type: object, required: [type]}}
        default: *error
  /experiments/{experiment}/overview:
    parameters: *sweep
    get:
      operationId: overview
      summary: Time left, compute spent and saved, hosts in use, and the metrics' names
      responses:
        "200": {description: The figures, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: *error
  /experiments/{experiment}/events:
    parameters: [*experiment, *step]
    get:
      operationId: events
      summary: Server-sent events that tell what changes
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}, description: Go on from this event}
        - {name: last_event_id, in: query, schema: {type: string}, description: The same}
        - {name: heartbeat, in: query, schema: {type: boolean}, description: Send `heartbeat` events while nothing changes}
      responses:
        "200":
          description: >-
            The data of `change` and `reset` is a Change, that of `pipeline` a PipelineStatus, and that of `absent` an
            object with a `reason`
          content: {text/event-stream: {schema: {type: string}}}
        default: *error

  /experiments/{experiment}/trials:
    parameters: *sweep
    get:
      operationId: trials
      summary: A page of trials, as `trimtab trials`
      parameters:
        - {name: state, in: query, schema: {type: string}, example: "failed,timed_out"}
        - {name: ids, in: query, schema: {type: string}, example: "3,7"}
        - name: filter
          in: query
          description: A column, one of `= != < <= > >=`, and a value. All filters must hold
          schema: {type: array, items: {type: string}}
          example: ["params.lr<0.01", 'params.optimizer=["adam","sgd"]']
        - {name: search, in: query, schema: {type: string}, description: "Words that must all match, such as `#56`, `failed` or `name=value`"}
        - {name: sort, in: query, schema: {type: string, default: id}, description: "A column or `rank`; `-` before it reverses"}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 5000, default: 100}}
        - name: sample
          in: query
          description: Of more matches than this, only so many, of which a tenth are the best. It is also `limit`'s default
          schema: {type: integer, minimum: 1, maximum: 5000}
        - &fields {name: fields, in: query, schema: {type: string}, description: Only these keys of each trial, example: "id,params"}
      responses:
        "200":
          description: The page
          content:
            application/json:
              schema:
                type: object
                required: [total, offset, time, trials]
                properties:
                  total: {type: integer, description: How many match}
                  offset: {type: integer}
                  time: {type: number, description: When the trials' durations were measured}
                  trials: {type: array, items: {$ref: "#/components/schemas/TrialFields"}}
        default: *error
    post:
      operationId: add
      summary: Adds a trial, as `trimtab add`. Parameters that are left out are drawn at random
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                params: {type: object}
                assignments: {type: array, items: {type: string}, description: "NAME=VALUE, as on the command line"}
            example: {params: {lr: 0.01}}
      responses:
        "201": {description: The new trial, content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}
        default: *error
  /experiments/{experiment}/trials/{trial}:
    parameters: &one [*experiment, {$ref: "#/components/parameters/trial"}, *step, *revision]
    get:
      operationId: trial
      summary: One trial, with a command line that repeats it
      responses:
        "200": &full {description: The trial, content: {application/json: {schema: {$ref: "#/components/schemas/FullTrial"}}}}
        default: *error
  /experiments/{experiment}/trials/{trial}/metrics:
    parameters: *one
    get:
      operationId: metrics
      summary: Every report, as `trimtab metrics`
      parameters:
        - *offset
        - &anyLimit {name: limit, in: query, schema: {type: integer, minimum: 0}}
        - &run {name: run, in: query, schema: {type: integer, minimum: 0}, description: "Of a repeated trial; by default its median run"}
      responses:
        "200":
          description: In the order of their arrival
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [step, attempt, metrics, time, counts]
                  properties:
                    step: {type: integer}
                    attempt: {type: integer}
                    metrics: {type: object}
                    time: {type: number}
                    counts: {type: boolean, description: False if a later attempt went back behind it}
        default: *error
  /experiments/{experiment}/trials/{trial}/log:
    parameters: *one
    get:
      operationId: log
      summary: A piece of what the trial printed
      parameters:
        - *run
        - {name: attempt, in: query, schema: {type: integer, minimum: 0}, description: By default the latest}
        - {name: rank, in: query, schema: {type: integer, minimum: 0, default: 0}, description: Of a gang's worker}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}, description: "In bytes; by default, the log's end is given"}
        - {name: limit, in: query, schema: {type: integer, minimum: 4, maximum: 4194304, default: 65536}}
        - {name: check, in: query, schema: {type: string}, description: From the piece whose `next` is `offset`}
      responses:
        "200":
          description: Whole characters. Bytes that are not UTF-8 become U+FFFD
          content:
            application/json:
              schema:
                type: object
                required: [attempt, rank, offset, next, size, check, moved, text]
                properties:
                  attempt: {type: integer}
                  rank: {type: integer}
                  offset: {type: integer}
                  next: {type: integer}
                  size: {type: integer}
                  check: {type: string}
                  moved: {type: boolean, description: "The log was cut at its cap since `check`, so this is its end"}
                  text: {type: string}
        default: *error
  /experiments/{experiment}/trials/{trial}/files:
    parameters: *one
    get:
      operationId: files
      summary: The files in the trial's folder, without those that trimtab put there. Links are never followed
      parameters: [*run]
      responses:
        "200":
          description: Up to 1,000 files, of which up to 200 from each of the 500 folders nearest the top
          content:
            application/json:
              schema:
                type: object
                required: [dir, files, complete, released]
                properties:
                  dir: {type: string}
                  files:
                    type: array
                    items:
                      type: object
                      required: [path, kind, size, modified]
                      properties:
                        path: {type: string, description: Within `dir`}
                        kind: {enum: [file, link, other]}
                        size: {type: [integer, "null"], description: Only of a file}
                        modified: {type: integer}
                  complete: {type: boolean, description: False if some were left out or could not be listed}
                  released: {type: boolean, description: "`checkpoints.keep_trials` has deleted the working folder's files"}
        default: *error
  /experiments/{experiment}/trials/{trial}/lineage:
    parameters: *one
    get:
      operationId: lineage
      summary: The trial's ancestors and itself, as `trimtab lineage`
      responses:
        "200":
          description: Oldest first
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Stage"}}}}
        default: *error
  /experiments/{experiment}/trials/{trial}/checkpoints:
    parameters: *one
    get:
      operationId: trialCheckpoints
      summary: The trial's checkpoints
      responses:
        "200": &checkpoints
          description: With what holds each
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}}}
        default: *error
  /experiments/{experiment}/checkpoints:
    parameters: *sweep
    get:
      operationId: checkpoints
      summary: All checkpoints, as `trimtab checkpoints`
      parameters: [*offset, *anyLimit]
      responses: {"200": *checkpoints, default: *error}
  /experiments/{experiment}/best:
    parameters: *sweep
    get:
      operationId: best
      summary: The best trial, as `trimtab best`. Without one, 404 and the reason
      responses: {"200": *full, default: *error}
  /experiments/{experiment}/pareto:
    parameters: *sweep
    get:
      operationId: pareto
      summary: The trials that no other beats in every objective, as `trimtab best --pareto`
      parameters: [*offset, *anyLimit, *fields]
      responses:
        "200":
          description: By the first objective
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TrialFields"}}}}
        default: *error
  /experiments/{experiment}/importance:
    parameters: *sweep
    get:
      operationId: importance
      summary: Each parameter's share of the variation, as `trimtab importance`
      parameters:
        - &metric {name: metric, in: query, schema: {type: string}, description: By default the first objective's}
      responses:
        "200":
          description: The largest first, and those without a share last; empty with too few results
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, share, note]
                  properties:
                    name: {type: string}
                    share: {type: [number, "null"], description: Null if the trials did not compare its values}
                    note: {type: [string, "null"], description: "Why they did not, or which values they left out"}
        default: *error
  /experiments/{experiment}/curves:
    parameters: *sweep
    get:
      operationId: curves
      summary: Learning curves, thinned so that their ends, their extremes and their NaNs stay
      parameters:
        - {name: ids, in: query, required: true, schema: {type: string}, description: Up to 200 trials, example: "3,7"}
        - name: runs
          in: query
          description: These runs of each trial, for up to 200 curves in all. By default its median run
          schema: {type: string}
          example: "0,1,2"
        - *metric
        - {name: points, in: query, schema: {type: integer, minimum: 4, maximum: 10000, default: 200}}
      responses:
        "200":
          description: One for each id and run, from the reports that count
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [trial, run, step, reports, steps, values]
                  properties:
                    trial: {type: integer}
                    run: {type: integer}
                    step: {type: integer, description: "Where the run stands or ended, which may be past its last value"}
                    reports: {type: integer, description: Before thinning}
                    steps: {type: array, items: {type: integer}}
                    values: {type: array, items: {$ref: "#/components/schemas/Real"}}
        default: *error
  /experiments/{experiment}/history:
    parameters: *sweep
    get:
      operationId: history
      summary: The results, and those that were the best so far
      responses:
        "200":
          description: Each list is thinned to about 1,000
          content:
            application/json:
              schema:
                type: object
                required: [total, results, best_by_trial, best_by_time]
                properties:
                  total: {type: integer}
                  results: &outcomes
                    type: array
                    items:
                      type: object
                      required: [trial, state, time, elapsed, value, interval]
                      properties:
                        trial: {type: integer}
                        state: {$ref: "#/components/schemas/TrialState"}
                        time: {type: number, description: When it ended}
                        elapsed: {type: number, description: For how long some trial had been running by then}
                        value: {$ref: "#/components/schemas/Real"}
                        interval: {type: [array, "null"], items: {type: number}, description: As in a trial}
                  best_by_trial: *outcomes
                  best_by_time: *outcomes
        default: *error
  /experiments/{experiment}/timeline:
    parameters: *sweep
    get:
      operationId: timeline
      summary: Where and when the latest 1,500 attempts ran
      responses:
        "200":
          description: An entry for each worker of each attempt
          content:
            application/json:
              schema:
                type: object
                required: [total, shown, attempts]
                properties:
                  total: {type: integer}
                  shown: {type: integer}
                  attempts:
                    type: array
                    items:
                      type: object
                      required: [trial, run, attempt, rank, host, gpus, state, started, ended, trial_state, trial_duration]
                      properties:
                        trial: {type: integer}
                        attempt: {type: integer}
                        rank: {type: integer}
                        host: {type: string}
                        gpus: &texts {type: array, items: {type: string}}
                        state: {type: string}
                        started: {type: number}
                        ended: {type: [number, "null"]}
                        run: {type: integer}
                        trial_state: {$ref: "#/components/schemas/TrialState"}
                        trial_duration: {type: number, description: "The trial's `duration`, over all of its attempts"}
        default: *error
  /experiments/{experiment}/population:
    parameters: *sweep
    get:
      operationId: population
      summary: The latest 1,000 trials and the best one's ancestors, each with its parent and steps
      responses:
        "200":
          description: By id
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: "#/components/schemas/Stage"
                  required: [generation, feasible, state, value]
                  properties:
                    generation: {type: integer, description: How many ancestors it has}
                    feasible: {type: boolean}
                    state: {$ref: "#/components/schemas/TrialState"}
                    value: {$ref: "#/components/schemas/MaybeReal"}
        default: *error
  /experiments/{experiment}/export:
    parameters: &target [*experiment, *step]
    get:
      operationId: export
      summary: All trials, as `trimtab export`
      parameters:
        - {name: format, in: query, schema: {enum: [csv, json], default: csv}}
      responses:
        "200":
          description: A download
          content:
            text/csv: {schema: {type: string}}
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Trial"}}}
        default: *error

  /experiments/{experiment}/trials/{trial}/cancel:
    parameters: &steered [*experiment, {$ref: "#/components/parameters/trial"}, *step]
    post:
      operationId: cancelOne
      summary: Ends a trial that is queued, running or paused
      responses: &outcome {"200": {$ref: "#/components/responses/Steered"}, default: *error}
  /experiments/{experiment}/trials/{trial}/retry:
    parameters: *steered
    post:
      operationId: retryOne
      summary: Runs a failed, timed-out or canceled trial again
      responses: *outcome
  /experiments/{experiment}/cancel:
    parameters: *target
    post:
      operationId: cancel
      summary: As `trimtab cancel`
      requestBody:
        required: true
        content: &ids
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {ids: {type: array, minItems: 1, items: {type: integer}}}
      responses: *outcome
  /experiments/{experiment}/retry:
    parameters: *target
    post:
      operationId: retry
      summary: As `trimtab retry`. Without `ids`, all that failed or timed out
      requestBody: {content: *ids}
      responses: *outcome
  /experiments/{experiment}/settings:
    parameters: *target
    patch:
      operationId: set
      summary: Changes limits, resources, checkpoints, the searcher or the scheduler, as `trimtab set`. Null lifts a limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, minProperties: 1}
            example: {limits.trials: 200, limits.time: 2h, limits.trial_time: null}
      responses: *outcome
  /experiments/{experiment}/stop:
    parameters: *target
    post:
      operationId: stop
      summary: Ends the run in good order, as `trimtab stop`. It answers when the trials have ended
      responses: *outcome
  /experiments/{experiment}/import:
    parameters: *target
    post:
      operationId: import
      summary: Adds finished trials, as `trimtab import`
      parameters:
        - {name: comparable, in: query, description: As `--comparable`, schema: {type: boolean}}
      requestBody:
        required: true
        content: {text/csv: {schema: {type: string}}, application/json: {schema: {type: array}}}
      responses: *outcome

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    query: {type: apiKey, in: query, name: token}

  parameters:
    experiment: {name: experiment, in: path, required: true, schema: {type: string}, description: An `id` from the list}
    trial: {name: trial, in: path, required: true, schema: {type: integer, minimum: 0}}
    step:
      name: step
      in: query
      description: In a pipeline, this step. It may be left out when one step is a sweep
      schema: {type: string}
    revision:
      name: revision
      in: query
      description: From an event. Any state at least as new will do, so that many clients can share one answer
      schema: {type: integer, minimum: 0}

  responses:
    Error:
      description: 400 bad input, 401 no token, 403 not allowed, 404 not there, 405, 408, 411, 413, 431 or 500
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
    Steered:
      description: It is stored
      content:
        application/json:
          schema:
            type: object
            required: [trials, running, warnings]
            properties:
              trials: {type: array, items: {type: integer}, description: Those concerned}
              running: {type: boolean, description: False if it takes effect with the next `trimtab run`}
              warnings: *texts

  schemas:
    Real: {oneOf: [{type: number}, {enum: [NaN, Infinity, -Infinity]}]}
    MaybeReal: {oneOf: [$ref: "#/components/schemas/Real", {type: "null"}]}
    TrialState: {enum: [queued, running, paused, succeeded, stopped, failed, timed_out, canceled]}
    RunState: {enum: [created, running, finished, interrupted, failed]}
    Objective:
      type: object
      required: [metric, goal, take]
      properties:
        metric: {type: string}
        goal: {enum: [minimize, maximize]}
        take: {enum: [last, best, mean]}
        passes: {enum: [mean, last]}
        starts_over: {type: boolean, description: "Under `take: best`, once a trial's steps have"}
    Attempt:
      type: object
      required: [attempt, state, reason, exit_code, host, node, gpus, pid, started, ended, from_step, restored, stderr, log]
      properties:
        attempt: {type: integer}
        state: {type: string, description: "A trial's state, or interrupted, lost or preempted. Without a controller also ended or unknown"}
        reason: {type: string}
        exit_code: &maybeInteger {type: [integer, "null"]}
        host: {type: string}
        node: &maybeText {type: [string, "null"]}
        gpus: *texts
        pid: *maybeInteger
        started: {type: number}
        ended: &maybeNumber {type: [number, "null"]}
        from_step: {type: integer}
        restored: *maybeText
        stderr: *maybeText
        log: *maybeText
        workers:
          description: Empty unless it is a gang's
          type: array
          items: {type: object, required: [rank, host, node, gpus, pid, log]}
    TrialFields:
      type: object
      properties:
        id: {type: integer}
        state: {$ref: "#/components/schemas/TrialState"}
        reason: {type: string}
        source: {enum: [search, start_with, manual, imported, clone, defaults]}
        parent: *maybeInteger
        params: {type: object}
        params_types:
          description: Where params holds what JSON lacks. Each entry is "float" or "tuple", and then a path
          type: array
          items: {type: array}
        value: {$ref: "#/components/schemas/MaybeReal"}
        values: {type: array, items: {$ref: "#/components/schemas/MaybeReal"}}
        interval: {type: [array, "null"], items: {type: number}, description: "The 90% interval of value, as [low, high]"}
        feasible: {type: boolean}
        predicted: {$ref: "#/components/schemas/MaybeReal"}
        step: {type: integer}
        metrics: {type: object}
        duration: {type: number}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        runs:
          description: A trial that is not repeated has one, and an imported trial none
          type: array
          items:
            type: object
            required: [params, value, state, reason, purpose, attempts, checkpoint, dir]
            properties:
              value: {$ref: "#/components/schemas/MaybeReal"}
              state: {$ref: "#/components/schemas/TrialState"}
              purpose: {enum: [search, race, confirmation]}
              attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        warnings: *texts
        user_attrs: {type: object, description: What an Optuna objective has noted; absent if nothing}
        dir: *maybeText
        checkpoint: *maybeText
    Trial:
      $ref: "#/components/schemas/TrialFields"
      required: [id, state, reason, source, parent, params, value, values, feasible, predicted, step, metrics, duration,
                 interval, attempts, runs, warnings, dir, checkpoint]
    FullTrial:
      $ref: "#/components/schemas/Trial"
      required: [objective, command, notes]
      properties:
        objective: {type: array, items: {$ref: "#/components/schemas/Objective"}}
        command: *maybeText
        notes: *texts
    Status:
      type: object
      required: [name, state, reason, counts, best, objective, search, scheduler, seed, limits, resources, elapsed,
                 controller, warnings, warning_details, accepted_changes, dir]
      properties:
        name: {type: string}
        state: {$ref: "#/components/schemas/RunState"}
        reason: {type: string}
        counts: {type: object, propertyNames: {$ref: "#/components/schemas/TrialState"}, additionalProperties: {type: integer}}
        runs: {type: integer, description: "How many count towards limits.runs"}
        race: {type: [string, "null"], description: "How the latest race stands, or how it ended"}
        best: {oneOf: [$ref: "#/components/schemas/FullTrial", {type: "null"}]}
        objective: {type: array, items: {$ref: "#/components/schemas/Objective"}}
        search: {type: string}
        scheduler: {type: string}
        seed: {type: integer}
        limits:
          type: object
          required: [trials, concurrency, time, trial_time, retries]
          properties:
            trials: *maybeInteger
            runs: *maybeInteger
            target: *maybeNumber
            patience: *maybeInteger
            concurrency: *maybeInteger
            time: *maybeNumber
            trial_time: *maybeNumber
            retries: {type: integer}
        resources: {type: object}
        elapsed: {type: number}
        controller: {type: [object, "null"], required: [host, pid]}
        warnings: *texts
        warning_details:
          description: The same warnings, each as its text and a trial that is an example of it
          type: array
          items: {type: object, required: [text, trial], properties: {text: {type: string}, trial: *maybeInteger}}
        accepted_changes: {type: array, items: {type: object, required: [time, changes]}}
        study: {type: boolean, description: Whether a Python Study runs it}
        set_aside: {type: boolean, description: Whether these are earlier results that a new start has set aside}
        folder: {type: [string, "null"], description: "Where a trial's `command` is to be run"}
        dir: {type: string}
        verdict: {$ref: "#/components/schemas/Verdict"}
        priors:
          description: The sources of learn_from and the defaults; see docs/learning.md. The list of experiments has none
          type: array
          items:
            type: object
            required: [name, kind, trust, trials, objective, notes]
            properties:
              name: {type: string}
              kind: {enum: [source, defaults]}
              trust: {type: number}
              trials: {type: [integer, "null"]}
              objective: *maybeText
              notes: {type: array, items: {type: string}}
    Verdict:
      description: >-
        What the results support; docs/verdict.md gives each kind's figures. The list of experiments leaves out a
        sweep's verdict
      type: array
      items:
        type: object
        required: [kind, text]
        properties:
          kind: {enum: [gain, noise, edge, plateau, no_effect, cost]}
          text: {type: string}
        oneOf:
          - {properties: {kind: {const: gain}}, required: [real, gain, margin, defaults, trial]}
          - {properties: {kind: {const: noise}}, required: [basis, sd, luck, tied, tied_count]}
          - {properties: {kind: {const: edge}}, required: [parameter, side, bound, range, entry]}
          - {properties: {kind: {const: plateau}}, required: [reached, expected_gain]}
          - {properties: {kind: {const: no_effect}}, required: [parameters, basis, at_most]}
          - properties: {kind: {const: cost}}
            required: [spent, gpu_spent, failed, saved, trials, runs, stopped_early, skipped_runs, estimated]
    PipelineStatus:
      type: object
      required: [name, state, reason, counts, best, verdict, steps, cache, dir]
      properties:
        verdict: {$ref: "#/components/schemas/Verdict"}
        name: {type: string}
        state: {$ref: "#/components/schemas/RunState"}
        reason: {type: string}
        counts: {type: object, additionalProperties: {type: integer}}
        steps:
          type: array
          items:
            type: object
            required: [step, kind, needs, state, reason, reasons, fingerprint, trial, duration, outputs, best, verdict, dir]
            properties:
              step: {type: string}
              kind: {enum: [sweep, command]}
              needs: *texts
              state: {enum: [skipped, waiting, running, succeeded, reused, failed, blocked, interrupted]}
              reason: {type: string}
              reasons: *texts
              fingerprint: *maybeText
              trial: *maybeInteger
              duration: *maybeNumber
              outputs: {type: object, additionalProperties: {type: string}}
              best: {type: [object, "null"]}
              verdict: {$ref: "#/components/schemas/Verdict"}
              dir: *maybeText
    Overview:
      type: object
      required: [trials_used, trials_planned, clones, descendants, time_left, full_step, compute, hosts, metrics,
                 no_best_reason]
      properties:
        trials_used: {type: integer, description: Those that limits.trials counts}
        trials_planned: {type: [integer, "null"], description: "That limit, or a population's size"}
        clones: {type: integer}
        descendants: {type: integer, description: "Trials with a parent: clones, and a searcher's later stages"}
        time_left: *maybeNumber
        full_step: {type: [integer, "null"], description: Where a trial ends if nothing stops it}
        compute:
          type: object
          required: [spent, saved, stopped_early, skipped_runs]
          properties:
            spent: {type: number}
            saved: *maybeNumber
            stopped_early: {type: integer}
            skipped_runs: {type: integer}
        hosts:
          type: array
          items:
            type: object
            required: [host, node, trials, gpus, trouble]
            properties:
              host: {type: string}
              node: *maybeText
              trials: {type: array, items: {type: integer}}
              gpus: *texts
              trouble: *maybeText
        metrics: *texts
        no_best_reason: *maybeText
    Stage:
      type: object
      required: [id, parent, replaces, from_step, to_step, params]
      properties:
        id: {type: integer}
        parent: *maybeInteger
        replaces: *maybeInteger
        from_step: {type: integer}
        to_step: {type: integer}
        params: {type: object}
    Checkpoint:
      type: object
      required: [id, trial, step, value, size, path, collected, hosts, holders]
      properties:
        id: {type: string}
        trial: {type: integer}
        step: {type: integer}
        value: {$ref: "#/components/schemas/MaybeReal"}
        size: {type: integer}
        path: {type: string}
        collected: {type: boolean}
        hosts: *texts
        holders: *texts
    Change:
      type: object
      required: [revision, time, status]
      properties:
        revision: {type: integer}
        time: {type: number}
        status: {$ref: "#/components/schemas/Status"}
        trials: {type: array, items: {$ref: "#/components/schemas/Trial"}, description: Those that changed; not in a reset}
