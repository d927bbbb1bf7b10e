data: {path: headlines.csv, id: id}
task:
  question: What is the tone of this economic news?
  instructions: Judge the wording and its emotion, not the facts. Mixed tone is neutral.
  type: ordinal
  labels: [negative, neutral, positive]
pool: {size: 0}
voters:
  - openai/gpt-6-luna
  - model: trained/runs/tone
    labels: {1: negative, 2: negative, 3: neutral, 4: positive, 5: positive}
judge: openai/gpt-6.1-terra
budget_usd: 1
output: runs/labels
