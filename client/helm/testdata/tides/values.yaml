high: "06:40"
