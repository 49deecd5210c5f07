"""English words that say little, and the inflections that a stemmer can't undo."""

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below between both but by
    can cannot could did do does doing done during each few for from further had has have having he her here hers
    herself him himself his how i if in into is it its itself just me might more most must my myself no nor not now of
    on once only or other our ours ourselves own same shall she should so some such than that the their theirs them
    themselves then there these they this those through to too until us very was we were what when where which while
    who whom whose why will with would you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Forms that are more often another word, as `bit`, `left` and `rose` are, are left out.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, deal dealt, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown,
    hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led,
    learn learnt, lose lost, make made, man men, matrix matrices, mean meant, meet met, mouse mice,
    override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
    ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent, shoot shot, show shown,
    sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck,
    swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, tooth teeth,
    understand understood, vertex vertices, wake woke woken, wear wore worn, win won, woman women, write wrote written
"""
FORMS = {form: forms for forms in map(str.split, _IRREGULAR.split(",")) for form in forms}
"""For each form of an irregular word, all of its forms, the plain one first."""
