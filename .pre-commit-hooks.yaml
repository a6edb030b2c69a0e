# --only-jobs passes over the files among these that are no job scripts. A commit's programs may
# not be built yet, so they are not looked for.
- id: rankplan
  name: rankplan check
  description: Check job scripts for faults in their resources, launch lines and binding
  entry: rankplan check --only-jobs --no-preflight
  language: rust
  types: [text]
  files: &job-scripts '(\.(bash|batch|bsub|cmd|csh|flux|job|ksh|lsf|pbs|qsub|run|sbatch|script|sge|sh|sl|slurm|sub|submit|tcsh|zsh)|(^|/)[^./]+)$'
  require_serial: true

- id: rankplan-fix
  name: rankplan check --fix
  description: Make the safe fixes in job scripts, and report what is left
  entry: rankplan check --only-jobs --no-preflight --fix
  language: rust
  types: [text]
  files: *job-scripts
  require_serial: true
