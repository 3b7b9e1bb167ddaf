from echoform.models.conformance import ModelConformance

QUICK = {"batch_size": 16, "learning_rate": 0.01}


class TestSvm(ModelConformance):
    model = "svm"


class TestSvmOnFeatures(ModelConformance):
    model = {"name": "svm", "input": "features", "c": 3}


class TestCnn(ModelConformance):
    model = {"name": "cnn", "width": 8, "epochs": 8, **QUICK}


class TestLstm(ModelConformance):
    model = {"name": "lstm", "width": 8, "epochs": 8, **QUICK}


class TestAttentionLstm(ModelConformance):
    model = {"name": "attention-lstm", "width": 8, "epochs": 8, **QUICK}


class TestConvLstm(ModelConformance):
    model = {"name": "convlstm", "width": 8, "segment": 12, "epochs": 8, **QUICK}


class TestFusion(ModelConformance):
    model = {"name": "fusion", "width": 8, "segment": 16, "epochs": 3, "pretrain_epochs": 3, **QUICK}


class TestProfileNet(ModelConformance):
    model = {"name": "profile-net", "width": 4, "epochs": 10, **QUICK}
