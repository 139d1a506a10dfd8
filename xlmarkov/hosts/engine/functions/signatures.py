"""The worksheet functions that have been checked, and how each takes its arguments."""

from xlmarkov.hosts.engine.values import Doubt

# One letter an argument; what follows a + repeats, or else the last letter does.
#   n, i, t, b  one number, whole number, text or logical
#   v           one value of any kind
#   e           one value, which may be an error
#   r           a range or array
#   a           the same, calculated as an array even in an ordinary formula
_GROUPS = {
    "n": """ABS ACOS ASIN ATAN ATAN2 BETA.DIST BETA.INV BETAINV BINOM.DIST BINOMDIST CEILING
        CEILING.MATH CHAR COMBIN COS COSH DATE DAY DAYS DEGREES EDATE EOMONTH EVEN EXP EXPON.DIST
        FACT FALSE FLOOR FLOOR.MATH FV GAMMA.DIST GAMMA.INV GAMMAINV GAMMALN HOUR INT ISEVEN ISODD
        ISOWEEKNUM LN LOG LOG10 LOGINV LOGNORM.DIST LOGNORM.INV MINUTE MOD MONTH MROUND MUNIT NA
        NORM.DIST NORM.INV NORM.S.DIST NORM.S.INV NORMDIST NORMINV NORMSDIST NORMSINV NOW NPER ODD
        PI PMT POISSON POISSON.DIST POWER PV QUOTIENT RADIANS RAND RANDBETWEEN ROUND ROUNDDOWN
        ROUNDUP SECOND SEQUENCE SIGN SIN SINH SQRT TAN TANH TIME TODAY TRUE TRUNC VALUE WEEKDAY
        WEEKNUM WEIBULL WEIBULL.DIST YEAR YEARFRAC""",
    "nin": "CHISQ.DIST CHISQ.DIST.RT CHISQ.INV CHISQ.INV.RT T.DIST T.INV T.INV.2T",
    "t": "CONCATENATE EXACT LEN LOWER PROPER TRIM UPPER CLEAN CODE",
    "tn": "LEFT MID REPT RIGHT",
    "ttn": "FIND SEARCH",
    "tttn": "SUBSTITUTE",
    "tiit": "REPLACE",
    "nnt": "DATEDIF",
    "vt": "TEXT",
    "b": "NOT",
    "v": "N",
    "e": "ISBLANK ISERR ISERROR ISLOGICAL ISNA ISNONTEXT ISNUMBER ISTEXT IFS SWITCH",
    "r": """AND AVERAGE CONCAT COUNT COUNTA COUNTBLANK GEOMEAN MAX MEDIAN MIN OR PRODUCT STDEV
        STDEV.P STDEV.S STDEVP SUM SUMSQ VAR VAR.P VAR.S VARP XOR""",
    "rn": "LARGE PERCENTILE PERCENTILE.EXC PERCENTILE.INC QUARTILE QUARTILE.INC SMALL",
    "nr": "NPV",
    "ir": "SUBTOTAL",
    "nrn": "RANK RANK.EQ",
    "tbr": "TEXTJOIN",
    "rer": "AVERAGEIF COUNTIF SUMIF",
    "+re": "COUNTIFS",
    "r+re": "AVERAGEIFS MAXIFS MINIFS SUMIFS",
    "vrn": "MATCH",
    "vrib": "HLOOKUP VLOOKUP",
    "va": "LOOKUP",
    "van": "XMATCH",
    "vaaen": "XLOOKUP",
    "a": """CORREL COVARIANCE.P COVARIANCE.S FILTER FREQUENCY HSTACK INTERCEPT MDETERM MINVERSE
        MMULT MODE MODE.SNGL RSQ SLOPE SUMPRODUCT TRANSPOSE VSTACK""",
    "ai": "CHOOSECOLS CHOOSEROWS DROP TAKE",
    "annb": "SORT",
    "aan": "SORTBY",
    "ab": "UNIQUE",
    "anb": "TOCOL TOROW",
}
SIGNATURES = {name: letters for letters, names in _GROUPS.items() for name in names.split()}
VOLATILE = {"NOW", "RAND", "RANDBETWEEN", "TODAY"}
DATED = {
    "DATE", "DATEDIF", "DAY", "EDATE", "EOMONTH", "ISOWEEKNUM", "MONTH", "NOW", "TEXT", "TODAY",
    "WEEKDAY", "WEEKNUM", "YEAR", "YEARFRAC",
}  # fmt: skip
# To older functions a skipped argument is a blank.
DEFAULT_WHEN_SKIPPED = {"DROP", "SORT", "SORTBY", "TAKE", "UNIQUE", "XLOOKUP", "XMATCH"}
# Within SUMPRODUCT in an ordinary formula, these still need Ctrl+Shift+Enter to take a range.
NEED_ARRAY_ENTRY = {"CHOOSE", "HLOOKUP", "IF", "IFERROR", "IFNA", "INDEX", "VLOOKUP"}
# Where one value is usual, Excel's own take no range, however they are entered.
TAKE_NO_RANGE = {
    "EDATE", "EOMONTH", "ISEVEN", "ISODD", "MROUND", "N", "QUOTIENT", "RANDBETWEEN", "WEEKNUM",
    "YEARFRAC",
}  # fmt: skip


def kinds(name: str, count: int) -> str:
    if name not in SIGNATURES:
        raise Doubt(f"the function {name} is not one that xlmarkov calc has.")
    first, _, again = SIGNATURES[name].partition("+")
    return (first + (again or first[-1]) * count)[:count]
