# An OpenAI-compatible chat server, such as vLLM, llama.cpp's server or Ollama.
_target_: objectlore.extractors.server.chat.Chat
url: ???  # such as http://localhost:8000/v1
name: ???
api_key_env: OBJECTLORE_API_KEY  # the name of the variable that holds the key
fields: {}  # more fields for every request; one that is null is left out
timeout: 60
retries: 5
workers: 4
