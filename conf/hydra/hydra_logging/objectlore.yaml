version: 1
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stdout
loggers:
  objectlore:
    level: INFO
  hydra_plugins.hydra_optuna_sweeper:
    level: INFO
root:
  level: WARNING
  handlers: [console]
disable_existing_loggers: false
