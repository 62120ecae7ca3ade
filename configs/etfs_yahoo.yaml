# yaml-language-server: $schema=schema.json
# The ETF study on 100 real funds. Needs the yahoo extra. bt fetch downloads the prices, and so does
# bt run when they are missing. All of these funds still exist, which flatters every result.
extends: etfs.yaml
data:
  prices:
    path: ../data/etfs_yahoo.parquet
    yahoo:
      start: 2006-01-01
      end: 2025-12-31
      symbols: [
        ACWI, ACWX, AGG, BIL, BND, BNDX, DBA, DBC, DIA, DVY, EEM, EFA, EMB, EWA, EWC, EWG, EWH,
        EWI, EWJ, EWL, EWN, EWP, EWQ, EWT, EWU, EWW, EWY, EWZ, EZA, FXB, FXE, FXI, FXY, GLD,
        GOVT, GSG, HYG, IAU, IBB, IEF, IEFA, IEMG, IJR, INDA, ITA, ITB, IVE, IVW, IWM, IYR, JNK,
        KRE, LQD, MCHI, MDY, MTUM, MUB, OIH, PPLT, QQQ, QUAL, RSP, SCHD, SDY, SHY, SLV, SMH,
        SOXX, SPY, THD, TIP, TLT, UNG, USMV, USO, UUP, VCSH, VEA, VGK, VIG, VLUE, VNQ, VTI, VTV,
        VUG, VWO, XBI, XLB, XLC, XLE, XLF, XLI, XLK, XLP, XLRE, XLU, XLV, XLY, XME, XRT
        ]
