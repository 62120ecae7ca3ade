# yaml-language-server: $schema=schema.json
# Which of 46 stock characteristics predict next month's return? Run it with bt factors: the
# panel has no identifiers, so it cannot be backtested. It is simulated, in the shape of the set
# of Chen, Pelger and Zhu. For the real one: --set factors.panel=FILE
label: {horizon: 1}
factors:
  panel: sample:characteristics
  target: ret
  lags: 12
  categories:
    valuation: [BEME, E2P, S2P, CF2P, D2P, A2ME, Q]
    profitability: [ROA, ROE, PROF, OP, PM, PCM, NI, RNA]
    investment: [Investment, NOA, OA, AC, AT, D2A]
    momentum: [r2_1, r12_2, r12_7, r36_13, ST_REV, LT_Rev, Rel2High]
    risk: [Beta, MktBeta, IdioVol, Variance, Resid_Var]
    liquidity: [LME, LTurnover, Spread, SUV]
    leverage: [Lev, OL, FC2Y, C, CF, DPI2A]
    other: [ATO, CTO, SGA2S]
  models:                       # fitted on train, and judged on valid and test
    ridge: {model: ridge}
    logistic: {model: logistic}
