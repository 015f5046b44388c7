"""What a column's name says about it. The values always have a say too."""

import re

_KEY = "id|no|nr|nbr|num|number|code|key|ref|name|email|#"
_PEOPLE = "subject|patient|participant|person|customer|client|user|student|employee|member|account"
# Alone these may be a count or a kind of thing, so only a following key makes them a subject.
_WITH_A_KEY = (
    "u?subj|pat|pt|cust|acct?|emp|resp|respondent|applicant|borrower|donor|driver|player|speaker|writer|animal|family"
)
_RECORDS = "order|invoice|transaction|session|case|record|serial|visit|encounter|device|household|policy"
_SUBJECT = re.compile(rf"({_PEOPLE})|mrn|(.* )?({_PEOPLE}|{_WITH_A_KEY}) ?({_KEY})")
_IDENTIFIER = re.compile(rf"(.* )?(id|uuid|guid)|id .*|({_RECORDS}|store) ?(id|no|nr|nbr|num|number|code|key|#)|store")
_MAYBE_KEY = re.compile(r"(.* )?(no|nr|nbr|code|key|ref|#|[pu]id|ssn|isbn|ean|upc|gtin|imei|pin|phone|barcode)")
_INDEX = re.compile(r"unnamed: \d+|index|idx|level_0|#|row[ _]?(id|no|num|number|names?)?", re.IGNORECASE)
_DATE = re.compile(r"when|date[ _.].*|(.*(?<!to)[ _.])?(date|datum)", re.IGNORECASE)

_SHARED = re.compile(
    r"neighbou?rhood|nbhd|zip(code)?|post(al|code)?|plz|suburb|district|borough|ward|tract|area|zone|region|city|town"
    r"|county|state|province|country|location|lat(itude)?|lon|long|longitude|lng|store|shop|branch|outlet|market"
    r"|product|item|sku|line|brand|make|model|category|type|genre|segment|department|dept|channel|occupation"
    r"|job|title|role|plan|tier|campaign|supplier|carrier"
)
_CLOCK = re.compile(r"date|datetime|time|timestamp|ts|t|day|week|month|quarter|year|yr|period|epoch|step")
_CYCLE = re.compile(r"hour|hr|minute|weekday|dow|doy|mnth|season")
_LAG = re.compile(r"lag\d*|lagged|rolling\d*|ewma?")
_BIRTH = re.compile(r".*birth.*|dob|born|bday|geb|geburt.*|naissance|nacimiento|nascita|nascimento")
_CLASSES = re.compile(r"class|label|category|species|digit|letter|type|kind|cluster|segment|code|id|status")
_QUANTITY = re.compile(
    r"count|cnt|total|qty|quantity|amount|size|ratings?|stars|score|quality|satisfaction|age"
    r"|claims|visits|orders|calls|goals|children|units|sales|days|rings|defects|accidents|purchases"
)
_HOW_MANY = re.compile(r"(n|num|number|count|total) .+")
_EARLIER = re.compile(r"(.* )?(prior|previous|prev|lag\d*|lagged|baseline|last (year|month|week))( .*)?")
_UNIT = re.compile(r"machine|sensor|engine|batch|lot|specimen|animal|cow|mouse|rat|driver|player|speaker|writer|rater")
_PARTS = {"yr": "year", "mnth": "month", "mo": "month", "qtr": "quarter", "wk": "week", "hr": "hour"}
# The words that may stand beside a clock's. Any other makes it a duration or a trait, as in cure_time or year_built.
_BESIDE_A_CLOCK = re.compile(r"fiscal|calendar|sales?|sold|order|index|no|nr|num|number|id|stamp|utc|unix|of")
_STAMP = re.compile(r"at|on|dt|created|updated")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    return any(map(pattern.fullmatch, _words(name)))


def is_subject(name: str) -> bool:
    """Such as patient, cust_no or MRN."""
    return bool(_SUBJECT.fullmatch(" ".join(_words(name))))


def is_identifier(name: str) -> bool:
    return is_subject(name) or bool(_IDENTIFIER.fullmatch(" ".join(_words(name))))


def may_be_key(name: str) -> bool:
    """Such as PID, SSN or parcel_no. It takes values that are all distinct to settle it."""
    return bool(re.fullmatch(r"[A-Za-z]{1,4}ID", name) or _MAYBE_KEY.fullmatch(" ".join(_words(name))))


def is_key_or_quantity(name: str) -> bool:
    """Such as parcel_number or Reynolds number."""
    return _words(name)[-1:] == ["number"]


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(name))


def is_date(name: str) -> bool:
    return bool(_DATE.fullmatch(name))


def is_shared(name: str) -> bool:
    """A place or a kind of goods, which new rows will have in common with old ones."""
    return _has_word(_SHARED, name) and not is_subject(name)


def is_unit(name: str) -> bool:
    """A thing of which rows may be repeated measurements."""
    return _has_word(_UNIT, name)


def is_record(name: str) -> bool:
    return is_subject(name) or _has_word(re.compile(_RECORDS), name)


def is_earlier(name: str) -> bool:
    """Such as prior_default or last_year_salary, which say that they were known beforehand."""
    return bool(_EARLIER.fullmatch(" ".join(_words(name))))


def is_clock(name: str) -> bool:
    """Such as week or fiscal_year."""
    words = [word for word in _words(name) if not _BESIDE_A_CLOCK.fullmatch(word)]
    return bool(words) and all(map(_CLOCK.fullmatch, words))


def is_stamp(name: str) -> bool:
    """Such as created_at or event_time."""
    return _has_word(_CLOCK, name) or _has_word(_STAMP, name)


def calendar_part(name: str) -> str | None:
    """The word, such as month for mnth or Mo Sold, where it is all that the name says."""
    words = [word for word in _words(name) if not _BESIDE_A_CLOCK.fullmatch(word)]
    return _PARTS.get(words[0], words[0]) if len(words) == 1 else None


def is_calendar(name: str) -> bool:
    """A time, or a place in the day or year."""
    return _has_word(_CLOCK, name) or _has_word(_CYCLE, name)


def is_lag(name: str) -> bool:
    return _has_word(_LAG, name)


def is_birth(name: str) -> bool:
    return _has_word(_BIRTH, name)


def says_classes(name: str) -> bool | None:
    """Whether a target's name says classes or a quantity, going by its last word; None where it says neither."""
    words = _words(name) or [""]
    if _HOW_MANY.fullmatch(" ".join(words)) or _QUANTITY.fullmatch(words[-1]):
        return False
    return True if _CLASSES.fullmatch(words[-1]) else None
