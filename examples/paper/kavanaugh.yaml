# The paper's second experiment: stance in tweets, labelled by Bestvater and Monroe (2023). Get
# the data from https://github.com/bestvater/sentiment-is-not-stance, and save it as
# kavanaugh.csv, with the columns id, text and stance (support or oppose).
data: {path: kavanaugh.csv, id: id, text: text, gold: stance}
task:
  question: Does the author support or oppose Brett Kavanaugh's confirmation to the Supreme Court?
  instructions: Code the author's position, not the tone. An angry tweet can support him.
  labels:
    support: Wants Kavanaugh confirmed, defends him, or attacks his accusers.
    oppose: Wants Kavanaugh rejected, believes his accusers, or attacks his backers.
pool: {size: 80, reducer: umap, selector: kmeans}
embedder: openai/text-embedding-3-small
shots: {k: 4, lambda: 0.8}
# The paper's models are retired. These are their makers' current ones in the same roles.
voters: [openai/gpt-6-luna, mistral/mistral-small-2603]
judge: openai/gpt-6.1-terra
budget_usd: 10
