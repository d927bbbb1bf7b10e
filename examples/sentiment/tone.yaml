data: {path: headlines.csv, id: id, gold: tone}
task:
  question: What is the tone of this economic news?
  instructions: Judge the wording and its emotion, not the facts. Mixed tone is neutral.
  type: ordinal
  labels: {1: Very negative, 2: Negative, 3: Neutral, 4: Positive, 5: Very positive}
recipe: head
# With the torch extra, either of:
# recipe: {name: encoder, loss: [mse, cross_entropy, soft_cross_entropy, coral, distribution]}
# recipe: {name: instruct, model: HuggingFaceTB/SmolLM2-360M-Instruct}
output: runs/tone
