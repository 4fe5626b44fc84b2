"""Text through TF-IDF: the matrix stays sparse, and messages without a label are simply None.

With so few labels, every score of the supervised fit is small, and unlabeled rows alone allow no safe gain. Knowing
roughly how common a class is does. The guarantee concerns the loss on these messages, not accuracy.
"""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import cvxssl

WORDS = {
    "billing": "invoice refund charge card payment receipt price discount tax subscription overdue bank",
    "technical": "crash error login password update install screen slow freeze network backup driver",
}
FILLER = "hello please help my account today again thanks problem since yesterday need urgent customer question order"

rng = np.random.default_rng(0)


def message(topic):
    """Six words that say nothing, and three of the topic."""
    return " ".join([*rng.choice(FILLER.split(), 6), *rng.choice(WORDS[topic].split(), 3)])


# Generated support messages, of which one in five is about billing. The labeled ones are half and half.
topics = list(WORDS)
labels = topics * 6
hidden = list(rng.choice(topics, 400, p=[0.2, 0.8]))
messages = pd.DataFrame({"text": [message(topic) for topic in labels + hidden], "topic": labels + [None] * len(hidden)})

pipeline = make_pipeline(TfidfVectorizer(), cvxssl.PessimisticClassifier())
print(pipeline.fit(messages["text"], messages["topic"])[-1].solution_, end="\n\n")

pipeline.set_params(pessimisticclassifier__knowledge=[cvxssl.ClassShare.from_prevalence("billing", 0.2)])
print(pipeline.fit(messages["text"], messages["topic"])[-1].solution_, end="\n\n")

new = ["please refund the charge on my card", "the screen shows an error since the update"]
for text, topic in zip(new, pipeline.predict(new), strict=True):
    print(f"{topic:>10}: {text}")
