from echoform.models.conformance import ModelConformance


class TestMlp(ModelConformance):
    model = {"name": "mlp", "epochs": 20}
