"""Wording that marks a rule, a preference or a decision. For rules it is one signal among several."""

import re


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{spaced})\b|{unspaced}")


# All are matched against lower case.
RULE = _any_of(
    r"(?<!\bi )(?<!\bi['’]ve )(?<!\bhave )(?:never(?! mind)|always|do not|don['’]?t(?! worry))"
    r"|must(?:n['’]t)?|should(?: not|n['’]t)|shall not|may not|avoid|only (?:use|if|when|ever|after|with)"
    r"|(?:use|can|may) only|make sure|under no|no more than|at most|not (?:allowed|exceed)|forbidden"
    r"|prohibited|off.limits|from now on|going forward"
    r"|no longer appl\w+|you (?:may|can) now|remember (?:to|that)"
    r"|unless|without (?:asking|my)|you no longer|(?:needs?|requires?) (?:\w+ ){0,2}(?:approval|sign.off)"
    r"|(?:ask|check with|tell) me (?:first|before)|(?:keep|stay) (?:\w+ ){0,3}(?:under|below|within)"
    r"|you (?:cannot|can['’]t|have to|are not to)|^(?:please )?(?:only|stop|no \w+ing)|as a rule"
    r"|nunca|jamás|siempre|sempre|prohibido|proibido|no (?:debes?|uses|envíes|hagas)"
    r"|não (?:deve|use|envie|faça)|jamais|toujours|interdit|(?<!je )ne \w+ pas|ne pas|il faut|vietato"
    r"|non devi|nie(?:mals)?|immer|keinesfalls|verboten|auf keinen fall|darfs?t?|bitte (?:nicht|keine?)"
    r"|nooit|altijd|aldrig|alltid|nigdy|zawsze|nikdy|vždy|asla|sakın|her zaman|jangan|selalu"
    r"|đừng|không được|никогда|всегда|нельзя|запрещено|обязательно|не \w+(?:йте|ите|ай|яй)|ніколи|завжди"
    r"|ποτέ|πάντα|μην|אסור|לעולם|תמיד|أبدا|ممنوع|يجب|دائما|هرگز|همیشه",
    r"不要|不得|不能|不准|不可|禁止|切勿|请勿|必须|必須|务必|永远|始终|只能"
    r"|絶対|決して|必ず|ないで|てはいけ|常に|절대|반드시|항상|지 마|금지|ห้าม|ต้อง|कभी|हमेशा|मत ",
)
# Weaker marks of what is meant to last: an order to leave things so, a word that covers all cases, a limit.
DIRECTIVE = _any_of(
    r"^(?:(?:please|also|and|but|oh|btw),? ){0,2}(?:keep|leave|use|stick|treat|prefer|skip|ignore"
    r"|exclude|limit|hold|ensure|every|each|any|anything|nothing|nobody|no one|whenever)"
    r"|(?:stays?|remains?|are|is) (?:out|off|untouched|unchanged|frozen|private|confidential)"
    r"|only|except|by default|from here on|in future|at all times|until further|has to|needs? to be"
    r"|nur|jede[rsnm]?|außer|solo|sólo|solamente|cada|excepto|apenas|somente|seulement|uniquement|chaque|sauf"
    r"|soltanto|ogni|alleen|tylko|sadece|hanya|только|кажд\w+|кроме|тільки|فقط|רק",
    r"仅限|只用|每个|每次|一律|のみ|すべて|毎回|오직",
)
SMALL_TALK = _any_of(
    r"sorry|thanks?|thank you|glad|hope|hello|hi|cheers|appreciate|weather|lunch|weekend"
    r"|danke|gracias|merci|obrigad[oa]|grazie|спасибо",
    r"谢谢|抱歉|ありがとう|감사",
)
APOLOGY = _any_of(
    r"i apologi[sz]e|my apologies|(?:i['’]m|i am) sorry|lo siento|désolée?|извините", r"抱歉|申し訳|죄송"
)
PREFERENCE = _any_of(
    r"(?:i|we)(?:['’]d| would)?(?: also| do| just| still)? (?:prefer|rather|like|want|need)|my preferences?"
    r"|prefiero|prefiro|préf[eè]re|lieber|bevorzuge|предпочитаю",
    r"喜欢|希望|偏好|好み|선호",
)
DECISION = _any_of(
    r"decided|decision is|chose|going with|go with|(?:the|my|our) (?:fix|plan|solution|approach) is"
    r"|(?:i|we)(?:['’]ll| will) use|decidido|decidí|décidé|entschieden|решил\w*|решено",
    r"决定|決定|결정",
)
FINDING = _any_of(
    r"root cause|the (?:\w+ )?(?:issue|problem|bug|cause) is(?! clear)|turns out"
    r"|la causa|le problème|die ursache|причина",
    r"原因|원인",
)
INTENTION = _any_of(r"let me|let['’]s|i['’]ll|i will|i need to", r"让我|我来")
TASK = _any_of(
    r"todo|still needs?|remains? to|next step|not yet|pendiente|reste à|осталось",
    r"待办|下一步|^- \[ \]",
)
QUESTION_MARKS = ("?", "？", "؟")
