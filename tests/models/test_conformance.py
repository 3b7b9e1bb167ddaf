from echoform.models.conformance import ModelConformance

QUICK = {"batch_size": 16, "learning_rate": 0.01}


class TestSvm(ModelConformance):
    model = "svm"


class TestSvmOnFeatures(ModelConformance):
    model = {"name": "svm", "input": "features", "c": 3}


class TestCnn(ModelConformance):
    model = {"name": "cnn", "width": 8, "epochs": 8, **QUICK}
