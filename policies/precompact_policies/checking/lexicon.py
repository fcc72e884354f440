"""The English words that checking knows. A word that is not here can only match itself."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A claim may add or leave out these.
FILLER = _words("""
    a an the this that these those it its they their them there he she his her i me my we our us you your
    is are was were be been am has have had having do does did got get gets s ve re m d
    of in on at to for with by as and also so then which who about into per via
    now currently already just successfully both
    shows showed shown show says said reports reported states stated returned returns found finds
    indicates confirms lists listed contains includes holds comes came stands totals totalling
    according result results output value tool number id named called located set
""")
# A claim may add these to the words of that party only.
SPEAKERS = {
    "user": _words("user customer client asked asks"),
    "agent": _words("agent assistant"),
    "system": frozenset(),
    "tool": frozenset(),
}
# Common in English, and no words in its neighbours.
ENGLISH = _words("""
    the and has have had been were with this that these from your you they their there it its of for are
    to my will not because but after when which would should cannot could
""")

# Words that change what a sentence asserts. A claim must have the same kinds as its quote.
QUALIFIERS = {
    "not": """
        not no never none nothing nobody neither nor without cannot unable false null nil lacks lacking
        missing absent nicht kein keine keinen nie ne pas non nao nunca sin sem niet geen inte ikke tidak
    """,
    "failed": "fail fails failed failing failure failures error errors errored unsuccessful unsuccessfully",
    "denied": "denied rejected declined refused",
    "cancelled": "cancelled canceled aborted",
    "undone": "reverted reversed undone rolled revoked withdrawn retracted",
    "averted": """
        stop stops stopped ceased quit avoid avoids avoided prevent prevents prevented skip skips skipped
        forgot omitted postponed deferred
    """,
    "pending": "pending awaiting awaits waiting queued being underway ongoing progress processing yet",
    "future": "will ll shall going plan plans planned planning intend intends scheduled expected soon next",
    "maybe": """
        may might could would maybe perhaps possibly probably likely seems seem seemed appears appear
        think thinks thought suspect suspects believe believes guess assume assumes assuming apparently
    """,
    "doubted": "unlikely doubt unclear unknown unsure unconfirmed hardly allegedly supposedly claims claimed",
    "wrong": "incorrect incorrectly wrong wrongly untrue mistakenly mistake",
    "if": "if whether provided once when",
    "unless": "unless except excluding",
    "until": "until till",
    "wanted": "want wants wanted please requested requests wish wishes",
    "must": "must should need needs needed required requires require",
    "able": "can able",
    "tried": "try tries tried trying attempt attempts attempted attempting",
    "former": "previously formerly earlier originally initially old previous",
    "partly": "partly partially partial almost nearly some",
    "roughly": "approximately roughly around estimated",
    "but": "but however although though whereas while",
    "only": "only",
    "instead": "instead rather",
    "or": "or either",
    "over": "over above more greater exceeds exceeded exceeding",
    "under": "under below less fewer",
    "least": "least minimum",
    "most": "most maximum",
    "before": "before",
    "after": "after",
    "simulated": "dry simulated simulation example hypothetically",
}
# What a question, a cross or a comparison says without words.
SIGNS = {
    "?": "asked",
    "!=": "not",
    "≠": "not",
    "✗": "not",
    "✘": "not",
    "❌": "not",
    "<": "under",
    ">": "over",
}

# Each line's words stand for one another. An irregular past form is marked with "*".
SYNONYMS = """
    complete finish succeed success successful *done ok pass
    send *sent
    pay *paid
    build *built
    write *wrote *written
    run *ran execute
    take *took *taken last
    choose *chose *chosen select pick
    buy *bought purchase
    make *made
    begin *began *begun start
    leave *left depart
    delete remove
    change modify edit update
    fix repair resolve
    raise increase
    lower reduce decrease
    reserve book
    cost price
    because due since
    use using
    all every
    dollar usd $
    euro eur €
    pound gbp £
    percent %
    second sec
    minute min
    millisecond ms
    directory folder
    database db
    config configuration
    repository repo
    quantity qty
"""
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(_NUMBERS.split())}
_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
ABBREVIATIONS = _words("mr mrs ms dr prof st vs etc approx inc ltd nr sr jr bzw ggf ca")
