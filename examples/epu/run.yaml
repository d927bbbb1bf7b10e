data:
  path: articles.csv
  id: id
  text: [title, body]
  gold: epu # only rows that the model has not seen are scored
task:
  question: Is this article about uncertainty over economic policy?
  labels:
    "no": Any other article, including settled policy and uncertainty about other things.
    "yes": It is unclear what economic policy will be, who will set it, or what it will do.
pool: {size: 0}
voters: [openai/gpt-6-luna, trained/runs/model] # with no key: keywords/epu for the first
judge: openai/gpt-6.1-terra # with no key: none
budget_usd: 1
output: runs/labels
