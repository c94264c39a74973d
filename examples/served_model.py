"""Ask a model on an OpenAI-compatible server, such as vLLM, llama.cpp or Ollama, about a video.

Usage: python served_model.py URL MODEL VIDEO QUESTION
"""

import sys

import vidsift

url, model, video, question = sys.argv[1:]
selection = vidsift.select(video, k=8)
# With a client of your own, put `selection.to_openai()` before the question in your message.
answer = vidsift.Captioner(model, endpoint=url).ask(selection, question)
print(answer.text)
