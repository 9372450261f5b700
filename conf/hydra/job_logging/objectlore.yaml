# A job adds its run.log itself.
version: 1
formatters:
  plain:
    (): objectlore.cli.hooks.ConsoleFormatter
handlers:
  console:
    (): objectlore.cli.hooks.ConsoleHandler
    formatter: plain
    stream_name: stdout
    filters: [no_errors]
  errors:
    (): objectlore.cli.hooks.ConsoleHandler
    formatter: plain
    stream_name: stderr
    level: WARNING
filters:
  no_errors:
    (): objectlore.cli.hooks.BelowWarning
loggers:
  objectlore:
    level: INFO
  # Its retries are reported in one line when they run out.
  urllib3:
    level: ERROR
root:
  level: WARNING
  handlers: [console, errors]
disable_existing_loggers: false
