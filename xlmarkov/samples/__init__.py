"""Small inputs for the worked examples. Published tables are from Guttorp (1995)."""

from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Cell, Rows


def column(*cells: Cell) -> Rows:
    return [[cell] for cell in cells]


DAYS = column(*({"d": "dry", "w": "wet"}[day] for day in "ddwwwdddwwwwddddwdwwwwwddwww"))
WEATHER: Rows = [[CORNER, "dry", "wet"], ["dry", 0.602, 0.398], ["wet", 0.166, 0.834]]
ONEGIN: Rows = [[CORNER, "vowel", "consonant"], ["vowel", 1106, 7532], ["consonant", 7533, 3829]]
CUSTOMERS: Rows = [
    [CORNER, "trial", "paid", "loyal", "lost"],
    ["trial", 0.2, 0.5, 0, 0.3],
    ["paid", 0, 0.7, 0.2, 0.1],
    ["loyal", 0, 0, 1, 0],
    ["lost", 0, 0, 0, 1],
]
LATTICE: Rows = [
    [None, None, 1, 1, None],
    [None, 1, "?", "?", 1],
    [1, "?", "?", "?", 0],
    [None, 1, 0, 0, None],
]
EVENTS = column(
    12, 15, 11, 14, 17, 13, 27, 31, 24, 29, 26, 30, 16, 12, 14, 10, 15, 13, 25, 28, 33, 15, 11, 14
)
REGIMES: Rows = [
    ["poisson", "initial", "S1", "S2", "rate"],
    ["S1", 1, 0.928, 0.072, 15.42],
    ["S2", 0, 0.119, 0.881, 26.02],
]
SNOQUALMIE: Rows = [[CORNER, "dry", "wet"], ["dry", 186, 123], ["wet", 128, 643]]
SYMMETRIC: Rows = [[CORNER, "vowel", "consonant"], ["vowel", "1-p", "p"], ["consonant", "p", "1-p"]]
STOCKS: Rows = [
    [CORNER, "low", "high"],
    ["low > low", 2, 6],
    ["low > high", 2, 9],
    ["high > low", 5, 5],
    ["high > high", 9, 1],
]
MTD: Rows = [
    ["mtd", "dry", "wet", "lag:1", "lag:2"],
    ["dry", 0.7, 0.3, 0.8, 0.2],
    ["wet", 0.2, 0.8, None, None],
]
SITES: Rows = [
    ["bernoulli", "fair", "stormy", "p:coast", "p:inland"],
    ["fair", 0.7, 0.3, 0.2, 0.05],
    ["stormy", 0.4, 0.6, 0.9, 0.7],
]
FITTED_REGIMES: Rows = [
    ["poisson", "initial", "S1", "S2", "rate"],
    ["S1", 1, 0.857, 0.143, 13.5],
    ["S2", 0, 0.222, 0.778, 28.1],
]
RAIN: Rows = [
    ["rain", "dry", "wet", "shape", "scale"],
    ["dry", 0.602, 0.398, 0.758, 30.2],
    ["wet", 0.166, 0.834, 0.805, 54.1],
]
BRIDGE: Rows = [
    ["from", "to", "conductance"],
    ["a", "c", 1],
    ["a", "d", 1],
    ["b", "c", 1],
    ["b", "d", 2],
    ["c", "d", 2],
]
HEALTH: Rows = [[CORNER, "well", "ill", "dead"], ["well", 0.85, 0.12, 0.03], ["ill", 0.1, 0.7, 0.2]]
HEALTH_REWARDS: Rows = [
    ["state", "cost", "QALY"],
    ["well", 200, 0.95],
    ["ill", 3000, 0.6],
    ["well > ill", 5000, 0],
]
PREVENTION: dict[str, Cell] = {
    "matrix": [
        [CORNER, "well", "ill", "dead"],
        ["well", "rest", "p_ill * risk", 0.03],
        ["ill", 0.1, "rest", "if(stay = 1, 0.3, 0.15)"],
    ],
    "start": "well",
    "rewards": [
        ["state", "cost", "QALY"],
        ["well", "200 + drug", 0.95],
        ["ill", "c_ill", "u_ill"],
        ["well > ill", 5000, 0],
    ],
    "parameters": [
        ["name", "value", "low", "high", "distribution"],
        ["p_ill", 0.12, 0.08, 0.17, "beta"],
        ["rr", 0.5, 0.35, 0.72, "lognormal"],
        ["c_ill", 3000, 2000, 4200, "gamma(3000, 550)"],
        ["u_ill", 0.6, 0.5, 0.7, "beta(54, 36)"],
    ],
    "strategies": [
        ["strategy", "risk", "drug"],
        ["usual care", 1, 0],
        ["advice", 0.9, 900],
        ["drug", "rr", 3500],
    ],
}
DRAWS: Rows = [
    ["draw", "strategy", "cost", "effect"],
    [1, "usual", 1000, 5.0],
    [1, "new", 4000, 5.2],
    [2, "usual", 1200, 5.1],
    [2, "new", 3700, 5.2],
]
GRADES: Rows = [[CORNER, "A", "B", "D"], ["A", 0.925, 0.073, 0.002], ["B", 0.051, 0.891, 0.058]]
RATING_LOG: Rows = [
    ["id", "date", "rating"],
    ["Acme", "2021-03-04", "A"],
    ["Acme", "2022-09-15", "B"],
    ["Birch", "2021-06-30", "B"],
    ["Birch", "2022-02-11", "A"],
    ["Birch", "2023-12-31", "B"],
    ["Crane", "2021-11-08", "B"],
    ["Crane", "2023-05-22", "D"],
]
ILLNESS_RATES: Rows = [
    ["rates", "well", "ill", "dead"],
    ["well", -0.17, 0.13, 0.04],
    ["ill", 0.2, -0.5, 0.3],
    ["dead", 0, 0, 0],
]
ACCOUNTS: Rows = [
    ["id", "month", "status", "price"],
    *(
        [f"c{k + 1}", month + 1, {"a": "active", "i": "idle"}[state], price]
        for k, (price, path) in enumerate([(8, "aaaiaa"), (10, "aaiiaa"), (12, "aiaiii")])
        for month, state in enumerate(path)
    ),
]
CHURN: Rows = [
    ["chain", "active", "lost", "at:price", "effect:price:lost"],
    ["active", 0.95, 0.05, 10, 0.2],
    ["lost", 0, 1, None, 0],
]
