# The paper's first experiment: topics of 2,225 BBC articles, labelled by Greene and Cunningham
# (2006). Get the data from http://mlg.ucd.ie/datasets/bbc.html, and save one row per article
# as bbc_news.csv, with the columns id, text and label.
data: {path: bbc_news.csv, id: id, text: text, gold: label}
task:
  question: What is the main topic of this news article?
  labels: [business, entertainment, politics, sport, tech]
pool: {size: 80, reducer: umap, selector: kmeans}
embedder: openai/text-embedding-3-small
shots: {k: 5, lambda: 0.8}
# The paper's models are retired. These are their makers' current ones in the same roles.
voters: [openai/gpt-6-luna, mistral/mistral-small-2603]
judge: openai/gpt-6.1-terra
budget_usd: 10
