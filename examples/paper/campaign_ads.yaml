# The paper's third experiment: the tone of Facebook ads in 2018, labelled by Fowler, Franz,
# Martin, Peskowitz and Ridout (2021) of the Wesleyan Media Project. Get the data from
# https://github.com/Wesleyan-Media-Project/issue_classifier, and save it as
# campaign_ads_2018.csv, with the columns id, text and tone.
data: {path: campaign_ads_2018.csv, id: id, text: text, gold: tone}
task:
  question: What is the tone of this campaign ad?
  labels:
    promote: Speaks only of its own candidate.
    contrast: Compares its candidate with an opponent.
    attack: Speaks only of an opponent.
pool: {size: 80, reducer: umap, selector: kmeans}
embedder: openai/text-embedding-3-small
shots: {k: 6, lambda: 0.8}
# The paper's models are retired. These are their makers' current ones in the same roles.
voters: [openai/gpt-6-luna, mistral/mistral-small-2603]
judge: openai/gpt-6.1-terra
budget_usd: 10
