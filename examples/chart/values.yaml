image: shop:1.0
