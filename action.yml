name: compat check
description: Checks that a project's fine-tuning libraries work together, and runs what is untested.
branding: { icon: check-circle, color: green }

inputs:
  requirements:
    description: Requirements or lock files, one on each line. By default the project's own is found.
  baseline:
    description: The file as it was before the change. With it, only a regression fails.
  model:
    description: A family or a Hub id.
  tasks:
    description: Tasks, separated by commas. By default, all that the packages can do.
  python:
    description: The Python that you train with, such as 3.11.
  extras:
    description: The project's extras to include, separated by commas.
  groups:
    description: Its dependency groups to include, separated by commas.
  script:
    description: >-
      Your own scripts, notebooks or folders to read, one on each line. With run, a single script
      is also executed.
  run:
    description: Whether to install and probe versions that are not verified.
    default: "true"
  rehearse:
    description: >-
      Your training command. It is executed on a tiny model, with the baseline's versions too if
      there is one, and what differs goes into the job summary.
  allow-untested:
    description: Whether an untested answer passes.
    default: "false"
  accept:
    description: With `likely`, an untested answer passes if its outlook is likely.

runs:
  using: composite
  steps:
    - name: Install compat
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/compat"
        "$RUNNER_TEMP/compat/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Restore earlier runs
      if: inputs.run == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/compat-home
        key: compat-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}
        restore-keys: compat-${{ runner.os }}-${{ runner.arch }}-
    - name: Check
      id: check
      shell: bash
      env:
        COMPAT: ${{ runner.temp }}/compat/bin/compat
        COMPAT_HOME: ${{ runner.temp }}/compat-home
        REQUIREMENTS: ${{ inputs.requirements }}
        BASELINE: ${{ inputs.baseline }}
        MODEL: ${{ inputs.model }}
        TASKS: ${{ inputs.tasks }}
        PYTHON: ${{ inputs.python }}
        EXTRAS: ${{ inputs.extras }}
        GROUP_NAMES: ${{ inputs.groups }}
        SCRIPT: ${{ inputs.script }}
        ACCEPT: ${{ inputs.accept }}
        RUN: ${{ inputs.run }}
        ALLOW_UNTESTED: ${{ inputs.allow-untested }}
      run: |
        options=(--format=github)
        while IFS= read -r file; do
          if [ -n "$file" ]; then options+=("--requirement=$file"); fi
        done <<< "$REQUIREMENTS"
        while IFS= read -r file; do
          if [ -n "$file" ]; then options+=("--script=$file"); fi
        done <<< "$SCRIPT"
        if [ -n "$EXTRAS" ]; then options+=("--extra=$EXTRAS"); fi
        if [ -n "$GROUP_NAMES" ]; then options+=("--group=$GROUP_NAMES"); fi
        if [ -n "$ACCEPT" ]; then options+=("--accept=$ACCEPT"); fi
        if [ -n "$BASELINE" ]; then options+=("--baseline=$BASELINE"); fi
        if [ -n "$MODEL" ]; then options+=("--model=$MODEL"); fi
        if [ -n "$TASKS" ]; then options+=("--task=$TASKS"); fi
        if [ -n "$PYTHON" ]; then options+=("--python=$PYTHON"); fi
        if [ "$RUN" = true ]; then options+=(--run); fi
        if [ "$ALLOW_UNTESTED" = true ]; then options+=(--allow-untested); fi
        mkdir -p "$COMPAT_HOME"
        "$COMPAT" check "${options[@]}"
    - name: Rehearse
      if: ${{ !cancelled() && inputs.rehearse != '' }}
      shell: bash
      env:
        COMPAT: ${{ runner.temp }}/compat/bin/compat
        COMPAT_HOME: ${{ runner.temp }}/compat-home
        REQUIREMENTS: ${{ inputs.requirements }}
        BASELINE: ${{ inputs.baseline }}
        PYTHON: ${{ inputs.python }}
        COMMAND: ${{ inputs.rehearse }}
      run: |
        options=(--format=github)
        while IFS= read -r file; do
          if [ -n "$file" ]; then options+=("--requirement=$file"); fi
        done <<< "$REQUIREMENTS"
        if [ -n "$BASELINE" ]; then options+=("--baseline=$BASELINE"); fi
        if [ -n "$PYTHON" ]; then options+=("--python=$PYTHON"); fi
        "$COMPAT" rehearse "${options[@]}" -- "$COMMAND"
    # A step of its own, because actions/cache saves nothing when a job fails. What a pull
    # request saves is its own: only a run on the default branch saves for every branch.
    - name: Keep the runs
      if: ${{ !cancelled() && inputs.run == 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/compat-home
        key: compat-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}-${{ strategy.job-index }}
