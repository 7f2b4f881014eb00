import hf_compat

answer = hf_compat.resolve("internlm2", ["lora"], holds=["torch<2.7"])
print(answer.verdict, answer.python, answer.pins["transformers"])
