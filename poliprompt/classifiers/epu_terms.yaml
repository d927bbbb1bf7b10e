# The terms of Baker, Bloom and Davis (2016), "Measuring Economic Policy Uncertainty", and of their
# category indices at PolicyUncertainty.com. To use your own, copy this file and edit it.
# Case is ignored and whole words must match. A * in a term stands for any letters.
english:
  # The rule: a text needs a term from each of these three.
  economy: [economic, economy]
  uncertainty: [uncertain, uncertainty]
  policy: [congress, deficit, federal reserve, legislation, regulation, white house]

  # The categories: a text needs to meet the rule, and to hold one of these terms.
  entitlement_programs:
    [afdc, disability insurance, earned income tax credit, eitc, entitlement program,
     entitlement spending, food stamps, government entitlements, government subsidized housing,
     government welfare, head start program, medicaid, medicare, oasdi, part d, public assistance,
     social security, supplemental nutrition assistance program, tanf, unemployment benefits,
     unemployment insurance, welfare reform, wic program]
  financial_regulation:
    [bank stress test, bank supervision, banking supervision, basel, capital requirement, cftc,
     commodity futures trading commission, deposit insurance, dodd-frank, fdic, financial reform,
     firrea, fslic, glass-steagall, house financial services committee, occ, ots, sec,
     securities and exchange commission, tarp, thrift supervision, truth in lending, volcker rule]
  fiscal_policy:
    [balance the budget, balanced budget, budget battle, budget deficit, debt ceiling,
     defense spending, entitlement spending, federal budget, federal debt, fiscal footing,
     fiscal stimulus, government deficits, government spending, gramm-rudman, military spending,
     national debt, tax, taxation, taxed, taxes]
  government_spending:
    [balance the budget, balanced budget, budget battle, budget deficit, debt ceiling,
     defense spending, entitlement spending, federal budget, federal debt, fiscal footing,
     fiscal stimulus, government deficits, government spending, gramm-rudman, military spending,
     national debt]
  health_care:
    [affordable care act, drug policy, fda, food and drug administration, health care,
     health insurance, malpractice reform, malpractice tort reform, medicaid,
     medical insurance reform, medical liability, medical malpractice, medicare, obamacare,
     part d, prescription drug act, prescription drugs]
  monetary_policy:
    [bank of china, bank of england, bank of france, bank of italy, bank of japan, bernanke, boj,
     bundesbank, central bank, discount window, ecb, european central bank, fed chair,
     fed chairman, fed funds rate, federal reserve, greenspan, interest rates,
     lender of last resort, monetary policy, money supply, open market operations,
     overnight lending rate, quantitative easing, the fed, volcker]
  national_security:
    [9/11, armed forces, base closure, defense spending, military conflict, military embargo,
     military invasion, military procurement, military spending, national security,
     naval blockade, no-fly zone, police action, saber rattling, terror, terrorism, war]
  regulation:
    [advance notice requirement, affirmative action, antitrust, at-will employment,
     bank stress test, bank supervision, banking supervision, basel, cap and tax, cap and trade,
     capital requirement, carbon tax, card check, cartel, cftc, class action, clean air act,
     clean water act, closed shop, collective bargaining law,
     commodity futures trading commission, competition law, competition policy, copyright,
     davis-bacon, deposit insurance, dodd-frank, drilling restrictions, eeo, energy policy,
     energy tax, environmental protection agency, environmental restrictions, epa,
     equal employment opportunity, fdic, federal trade commission, financial reform, firrea,
     fslic, ftc, glass-steagall, healthcare lawsuit, house financial services committee,
     immigration policy, living wage, medical malpractice, merger policy, minimum wage, monopoly,
     national labor relations board, nlrb, occ, offshore drilling, osha, ots,
     overtime requirements, patent, pollution controls, price fixing, punitive damages,
     regulation, right to work, sec, securities and exchange commission, tarp, thrift supervision,
     tort policy, tort reform, trade adjustment assistance, truth in lending,
     unfair business practice, union rights, volcker rule, wages and hours, workers compensation]
  sovereign_debt:
    [asian crisis, asian financial crisis, currency crash, currency crisis, currency devaluation,
     currency manipulation, currency revaluation, euro crisis, european debt,
     european financial crisis, eurozone crisis, exchange rate, russian crisis,
     russian financial crisis, sovereign debt]
  taxes:
    [tax, taxation, taxed, taxes]
  trade_policy:
    [doha round, dumping, gatt, government subsidies, government subsidy, import barrier,
     import duty, import tariffs, trade act, trade agreement, trade policy, trade treaty,
     uruguay round, world trade organization, wto]
