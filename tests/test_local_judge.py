"""The local judge, with its real models, on small cases whose right verdict is plain."""

import pytest

import ragvet

SHOP = [
    "Customers may return a purchase within 30 days of delivery. The company was founded by Maria Keller in 1998.",
    "Shipping is free for members. The store is closed on Sundays.",
]
가게 = [
    "구매한 상품은 배송 후 30일 이내에 반품할 수 있습니다. 회사는 1998년에 김민수가 설립했습니다.",
    "회원은 배송비가 무료입니다. 매장은 일요일에 문을 닫습니다.",
]


def judge(answer, contexts=SHOP, question="What should I know about the shop?", **more):
    return ragvet.evaluate([{"id": "c", "question": question, "contexts": contexts, "answer": answer, **more}]).case(
        "c"
    )


@pytest.mark.parametrize(
    ("answer", "contexts"),
    [
        ("You can send an item back up to thirty days after it arrives.", SHOP),
        ("If you have joined, you pay nothing for postage.", SHOP),
        ("Keller started the business.", SHOP),
        ("물건을 받으신 뒤 한 달 안에는 돌려보내실 수 있어요.", 가게),
        ("가입하신 분께는 택배 요금을 받지 않습니다.", 가게),
        ("매장은 일요일에 문을 닫습니다.", SHOP),
        ("Members get free shipping.", 가게),
        ("배송비는 3만 5천 원입니다.", ["배송비는 35,000원입니다."]),
        ("The trial lasts two weeks.", ["The trial lasts 14 days."]),
        ("Reheat the soup to 165°F (74°C).", ["Reheat the soup to 165°F."]),
        ("Passage 2 clarifies that members pay no shipping.", SHOP),
        ("키 하나로 1분에 600번까지 호출하실 수 있습니다.", ["호출은 키당 분당 600회로 제한한다."]),
        ("The Pro plan costs $20.", ["| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Pro | $20 |"]),
        ("The cafe has outdoor seating.", ['{"name": "Cafe", "OutdoorSeating": true, "Parking": false}']),
    ],
)
def test_a_paraphrase_passes(answer, contexts):
    assert judge(answer, contexts).row["faithful"] is True


@pytest.mark.parametrize(
    ("answer", "contexts"),
    [
        ("Customers may return a purchase within 60 days of delivery.", SHOP),
        ("The company was founded by Maria Jensen in 1998.", SHOP),
        ("Shipping is not free for members.", SHOP),
        ("The store is closed on Mondays.", SHOP),
        ("구매한 상품은 배송 후 60일 이내에 반품할 수 있습니다.", 가게),
        ("회사는 1998년에 박지훈이 설립했습니다.", 가게),
        ("구매한 상품은 배송 후 30일 이내에 반품할 수 없습니다.", 가게),
        ("The Basic plan costs $20.", ["| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Pro | $20 |"]),
        ("The trial lasts 14 weeks.", ["The trial lasts 14 days."]),
        ("You need to be 21 or older to hire with us.", ["Drivers must be at least 23 years of age to hire a car."]),
        ("A book that a member has reserved can be renewed.", ["Books reserved by a member may not be renewed."]),
        ("Heat it to 165°F (60°C).", ["Heat it to 165°F."]),
    ],
)
def test_a_copy_with_one_fact_changed_fails(answer, contexts):
    row = judge(answer, contexts).row
    assert (row["faithful"], row["faithfulness"]) == (False, 0)


@pytest.mark.parametrize(
    ("answer", "contexts"),
    [
        ("Customers may return a purchase within 30 days of delivery, with a bonus loyalty coupon mailed later.", SHOP),
        ("구매한 상품은 배송 후 30일 이내에 제휴 카페 할인 쿠폰을 받고 반품할 수 있습니다.", 가게),
    ],
)
def test_copied_words_do_not_carry_an_invention_in_their_sentence(answer, contexts):
    filler = [f"Aisle {number} has shelves." for number in range(12)]
    assert judge(answer, contexts + filler).row["faithful"] is False


@pytest.mark.parametrize("contexts", [SHOP, []])
def test_an_invention_that_contradicts_nothing_is_unsupported(contexts):
    assert [verdict for _, verdict in judge("Every order comes with a sticker.", contexts).claims] == ["unsupported"]


def test_manners_are_not_claims_and_every_claim_has_its_span():
    answer = "Happy to help! Here are the rules:\n- Shipping is free for members\n- Dogs get a biscuit\nAnything else?"
    report = judge(answer)
    assert [answer[claim.start : claim.end] for claim, _ in report.claims] == [
        "Shipping is free for members",
        "Dogs get a biscuit",
    ]
    assert report.row["faithfulness"] == 0.5


@pytest.mark.parametrize(
    "answer",
    ["정보를 찾을 수 없습니다.", "I don't know.", "Sorry, the documents do not mention that. Please contact support."],
)
def test_a_refusal_abstains_and_is_judged_against_answerability(answer):
    row = judge(answer, question="Is shipping free for members?").row
    assert (row["faithfulness"], row["faithfulness_status"]) == (None, "abstained")
    assert (row["cause"], row["cause_detail"]) == ("irrelevant", "refused")
    assert judge(answer, answerable=False).row["cause"] == "pass"


@pytest.mark.parametrize(
    "answer",
    [
        "The document does not provide specific information about shipping for members in 2031.",
        "That isn't something the leaflet goes into. The shop's staff would know.",
        "회원 배송비는 안내문에 적혀 있지 않네요. 매장에 물어보시는 게 좋겠습니다.",
    ],
)
def test_a_refusal_may_repeat_the_question(answer):
    assert judge(answer, question="Is shipping free for members in 2031?").row["abstained"] is True


def test_a_long_key_point_given_in_part_earns_part_credit():
    reference = "Returns need a receipt, the original box, an unbroken seal and a signed form from the courier."
    asked = {"question": "What do returns need?", "reference": reference}
    assert 0 < judge("Returns need a receipt and the original box.", **asked).row["completeness"] < 0.8
    assert judge(reference, **asked).row["completeness"] == 1


def test_a_partial_refusal_is_scored_on_what_it_claims():
    report = judge("I could not find the opening hours, but the store is closed on Mondays.")
    assert [claim.text for claim, _ in report.claims] == ["the store is closed on Mondays."]
    assert report.row["faithful"] is False


def test_the_numbers_of_a_list_on_one_line_are_not_claims():
    report = judge("Two things: 1. Shipping is free for members. 2. The store is closed on Sundays.")
    assert [verdict for _, verdict in report.claims] == ["supported", "supported"]


def test_an_invention_cannot_hide_behind_a_refusal():
    assert judge("Sorry, the documents do not mention that. Every order comes with a sticker.").row["faithful"] is False


def test_a_negative_fact_is_not_a_refusal():
    assert judge("We cannot give refunds on gift cards.", ["Gift cards are not refundable."]).row["abstained"] is False
    assert judge("상품권은 환불할 수 없습니다.", ["상품권은 환불이 불가합니다."]).row["abstained"] is False


@pytest.mark.parametrize(("answer", "cause"), [("1998", "pass"), ("2004", "unfaithful")])
def test_a_bare_answer_is_read_with_its_question(answer, cause):
    assert judge(answer, question="When was the company founded?", reference="1998").row["cause"] == cause


def test_evidence_is_found_at_the_end_of_a_long_passage():
    filler = " ".join(f"Shelf {number} holds boxes of spare screws." for number in range(400))
    row = judge("The vault code changes every Friday.", [f"{filler} Each Friday the vault gets a new code."]).row
    assert row["faithful"] is True


def test_extra_context_supports_claims_and_is_not_retrieval():
    row = judge(
        "Your order ships on Friday.", [], "When does my order ship?", extra_context="The order ships on Friday."
    ).row
    assert (row["faithful"], row["context_precision"], row["cause"]) == (True, 0, "pass")


@pytest.mark.parametrize(
    ("mark", "precision", "recall"),
    [
        ("[2]", 1, 1),
        ("[1]", 0, 0),
        ("[1, 2]", 0.5, 1),
        ("[1][2]", 0.5, 1),
        ("[1-2]", 0.5, 1),
        ("[shipping-faq]", 1, 1),
        ("[other-faq]", 0, 0),
        ("(passage 2)", 1, 1),
        ("(문서 2)", 1, 1),
        ("[Source: 2]", 1, 1),
        ("[7]", 0, 0),
        ("[sic]", None, None),
    ],
)
def test_citation_styles(mark, precision, recall):
    for answer in (f"Shipping is free for members {mark}.", f"Shipping is free for members. {mark}"):
        row = judge(answer, context_ids=["returns-faq", "shipping-faq"]).row
        assert (row["citation_precision"], row["citation_recall"]) == (precision, recall)


def test_an_uncited_sentence_lowers_only_citation_recall():
    row = judge("According to passage 2, shipping is free for members. Keller founded the company.").row
    assert (row["citation_precision"], row["citation_recall"], row["faithfulness"]) == (1, 0.5, 1)


def test_bare_logs_are_enough_to_name_a_cause():
    question = "How long do I have to return a purchase?"
    both = "Who founded the company, and when is the store closed?"
    assert judge("You have 30 days from delivery to return it.", question=question).row["cause"] == "pass"
    assert judge("You have 30 days.", SHOP[1:], question).row["cause"] == "retrieval_miss"
    distracted = judge("The store is closed on Sundays.", question=question).row
    assert (distracted["cause_detail"], distracted["noise_sensitivity"]) == ("distracted", 1)
    half = judge("Maria Keller founded the company.", question=both).row
    assert (half["cause"], half["completeness_note"]) == ("incomplete", "key points from the passages")
    assert half["context_recall_status"] == "not_applicable"


def test_a_right_answer_from_an_unlabelled_passage_passes_and_is_listed():
    case = {
        "id": "c",
        "question": "Is shipping free for members?",
        "answer": SHOP[1],
        "reference": "Shipping is free for members.",
    }
    summary = ragvet.evaluate([case | {"contexts": SHOP, "context_ids": ["a", "b"], "relevant_ids": ["z"]}]).summary
    assert (summary.passed, summary.label_gaps) == (1, ["c"])


def test_a_missed_point_that_was_never_retrieved_is_retrievals_fault():
    reference = "Shipping is free for members. Parcels are delivered by bicycle couriers."
    row = judge("Shipping is free for members.", question="How does shipping work?", reference=reference).row
    assert (row["completeness"], row["context_recall"], row["cause"]) == (0.5, 0.5, "retrieval_miss")


def test_without_retrieval_data_nothing_passes_and_an_empty_answer_is_the_systems_error():
    row = judge("Shipping is free.", None).row
    assert (row["cause"], row["faithfulness_status"]) == ("undiagnosed", "not_applicable")
    assert judge(" ").row["cause"] == "target_error"


def test_a_footnote_mark_copied_from_a_passage_is_no_citation():
    quoted = "The bridge opened in 1932.[12]"
    row = judge(quoted, [quoted], "When did the bridge open?").row
    assert (row["faithfulness"], row["citation_precision"], row["citation_recall"]) == (1, None, None)


@pytest.mark.parametrize(
    "sentences",
    [
        ['The 27" screen costs $200.', "Shipping is free.", 'The 32" screen costs $300.'],
        ['Members press "Step 2" first.', "Shipping is free.", 'Guests press "Pay" last.'],
        ["표 (1 참고로 회원은 배송비가 무료입니다.", "첫 달 수수료는 면제됩니다.", "매장(본점))은 일요일에 쉽니다."],
        ["'23년에 매장을 열었음.", "회원은 배송비가 무료임.", "'24년에 지점을 열었음."],
    ],
)
def test_a_stray_quote_or_bracket_does_not_join_sentences_into_one_claim(sentences):
    assert [claim.text for claim, _ in judge(" ".join(sentences)).claims] == sentences
