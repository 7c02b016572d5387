# MLflow names the environment by this file's hash, so the stamp below makes new pins give a new environment.
# The project itself is not installed: every clone shares the environment and must run its own code.
# pins: 6981f1796d20f260
name: offdomain
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
