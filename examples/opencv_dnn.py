"""Run an exported graph in OpenCV 5, without deglare: python examples/opencv_dnn.py GRAPH PICTURE RESULT

Make the graph with `deglare export fast -o fast.onnx`.
"""

import sys

import cv2
import numpy as np

graph, source, target = sys.argv[1:]
network = cv2.dnn.readNetFromONNX(graph)
image = cv2.imread(source, cv2.IMREAD_ANYCOLOR)  # Gray or BGR, turned upright.
network.setInput(cv2.dnn.blobFromImage(image, 1 / 255, swapRB=image.ndim == 3), "image")
diffuse = network.forward("diffuse")[0]
cv2.imwrite(target, np.rint(255 * np.dstack(diffuse[::-1])).astype(np.uint8))
