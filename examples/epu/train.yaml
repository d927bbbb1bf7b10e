data:
  path: articles.csv
  id: id
  text: [title, body] # `title` trains on headlines alone; set the same in run.yaml
  gold: epu
  date: date
task:
  question: Is this article about uncertainty over economic policy?
  labels:
    "no": Any other article, including settled policy and uncertainty about other things.
    "yes": It is unclear what economic policy will be, who will set it, or what it will do.
recipe: head
# With the torch extra, a GPU and thousands of coded articles:
# recipe:
#   name: encoder
#   model: allenai/longformer-base-4096
#   max_length: [128, 512, 2048]
#   learning_rate: [1e-5, 2e-5, 3e-5]
split: temporal
threshold: youden
output: runs/model
