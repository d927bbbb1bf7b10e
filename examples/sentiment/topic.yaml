data: {path: headlines.csv, id: id, gold: topic}
task:
  question: What is the main economic theme of this news?
  labels:
    monetary_policy: Monetary policy and central banks.
    financial_markets: Shares, bonds and banks.
    prices: Inflation and prices.
    fiscal_policy: Budgets, public debt and taxes.
    labour_market: Jobs and pay.
    geopolitics: Geopolitics and social impact.
split: {like: runs/tone}
output: runs/topic
