# The tags of the images.
server: "1"
migration: "1"
test: "1"
