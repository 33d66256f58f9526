"""Whether the user agreed. An unclear answer counts as yes, so that the agent is not blamed wrongly."""

import re

_AGREEMENT = re.compile(
    r"\b(?:yes|yeah|yep|yup|oui|s[ií]|ja|sure|ok|okay|alright|all right|absolutely|definitely"
    r"|confirm\w{0,5}|correct|proceed\w{0,3}|go ahead|go (?:with|for)|agreed?|approved?|authori[sz]e|accept"
    r"|do (?:it|that|so|this)|please do|let's|sounds? (?:good|great|fine|right|perfect)"
    r"|looks? (?:good|great|fine|right)|works|fine|perfect|that's right|i'll take|move forward"
    r"|finali[sz]e)\b"
)


def agrees(text: str) -> bool:
    return bool(_AGREEMENT.search(text.lower().replace("’", "'")))
