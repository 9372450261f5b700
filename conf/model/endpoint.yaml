# An OpenAI-compatible completions server that echoes the prompt's log-probabilities.
_target_: objectlore.extractors.server.endpoint.Endpoint
url: ???  # such as http://localhost:8000/v1
name: ???
api_key_env: OBJECTLORE_API_KEY  # the name of the variable that holds the key
bos: ""  # the BOS token's text, if the server adds none
timeout: 60
retries: 5
workers: 4
